"""Tell two Markov sources apart by the LZC of a spiking network's output, and draw what happened.

Usage: python examples/figures.py [FOLDER]
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

from spikewright.analysis import plot_lzc_histogram, plot_raster, population_lzc
from spikewright.datasets import load
from spikewright.learning import STDP
from spikewright.models import LevyBaxter
from spikewright.simulations import SpikingClassifier

train, test = load("markov").split()
model = SpikingClassifier(LevyBaxter(), STDP(), size=128, random_state=42).fit(train.X, train.y)
result = model.evaluate(test.X, test.y, train=(train.X, train.y))
print(f"accuracy {result.accuracy:.1%}")
for name, accuracy in result.controls.items():
    print(f"control, {name}: {accuracy:.1%}")

output = model.simulate(test.X)["output"]
raster = Figure(figsize=(7, 3), layout="constrained")
for label, ax in enumerate(raster.subplots(1, 2, sharey=True)):
    plot_raster(output[test.y == label], ax=ax).set_title(f"Output layer, class {label}")
histogram = Figure(figsize=(5, 3), layout="constrained")
plot_lzc_histogram(population_lzc(output)[:, 0], test.y, ax=histogram.subplots())

folder = Path(sys.argv[1] if len(sys.argv) > 1 else "demo")
folder.mkdir(parents=True, exist_ok=True)
for name, figure in (("raster.png", raster), ("lzc.png", histogram)):
    figure.savefig(folder / name, dpi=150)
    print("wrote", folder / name)
