"""Draw the pictures in docs/figures. The study takes a minute, unless FOLDER has its cells.

Usage: python docs/draw_figures.py [FOLDER]
"""

import contextlib
import re
import sys
from pathlib import Path

from matplotlib.figure import Figure

from spikewright.analysis import plot_heatmap, plot_ranking
from spikewright.simulations import Study

DOCS = Path(__file__).parent.absolute()

table = Study.load("quick").run(sys.argv[1] if len(sys.argv) > 1 else "demo").table
figure = Figure(figsize=(12, 3.6), layout="constrained")
left, right = figure.subplots(1, 2)
plot_heatmap(table[table["size"] == 160], ax=left).set_title("At 160 neurons a layer")
plot_ranking(table, top=10, ax=right).set_title("The best ten, with their controls")
figure.savefig(DOCS / "figures/quick.png", dpi=90)

# The tutorial's picture is whatever its first block saves.
blocks = re.findall(r"```python\n(.*?)```", (DOCS / "tutorial-figures.md").read_text(), re.DOTALL)
with contextlib.chdir(DOCS / "figures"):
    exec(blocks[0], {})
