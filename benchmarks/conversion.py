"""The accuracies of converted networks in docs/papers.md, in percent, for seed 42.

It reads sign_mnist/ and asl_digits/ in SPIKEWRIGHT_DATA. Trained ANNs are kept in output/, so each
is trained once and converted in several ways; delete them to train anew.
"""

import pickle

import numpy as np
from harness import KEPT, data_folder
from tables import header, row, run_sections

from spikewright.analysis import compute_stick
from spikewright.datasets import load
from spikewright.learning import ANNTraining, Conversion
from spikewright.models.ann_architectures import ANN_ARCHITECTURES
from spikewright.simulations import ConvertedClassifier

SEED, STEPS = 42, 128


def task(name):
    """Return the training data, the test data and the epochs."""
    if name == "alphabet":
        return *load(data_folder("sign_mnist")).split(), 30
    signers = None if name == "digits" else "runs"
    data = load(data_folder("asl_digits"), image_size=28, groups=signers)
    if name == "largest":  # one signer, whose 211 photographs look unlike all others
        groups, sizes = np.unique(data.groups, return_counts=True)
        held = data.groups == groups[sizes.argmax()]
        return data.subset(~held), data.subset(held), 200
    return *data.split(0.2, SEED), 200


def trained(name, architecture, train, epochs):
    path = KEPT / f"{name}-{architecture}.pkl"
    if not path.exists():
        model = ConvertedClassifier(architecture, training=ANNTraining(epochs), random_state=SEED)
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(pickle.dumps(model.fit(train.X, train.y).ann_))
    return pickle.loads(path.read_bytes())


def percent(value):
    return f"{100 * value:.2f}"


def measure(name, architectures=ANN_ARCHITECTURES[::-1]):
    train, test, epochs = task(name)
    recipes = {
        "default": Conversion(),
        "classic": Conversion.classic(),
        "Loihi": Conversion(loihi=True),
    }
    costs, found = [], {}
    header(
        name,
        "recipe",
        "ANN",
        "25 steps",
        "50",
        STEPS,
        "95% interval",
        "F1",
        "firing rate",
        "best, then 1 to 5 points below: steps",
    )
    for architecture in architectures:
        ann = trained(name, architecture, train, epochs)
        for recipe, conversion in recipes.items():
            model = ConvertedClassifier(ann, STEPS, conversion, random_state=SEED).fit(
                train.X, train.y
            )
            controls = None if found else (train.X, train.y)
            result = model.evaluate(test.X, test.y, controls)
            found |= result.controls
            accuracies = (
                result.ann_accuracy,
                result.curve.at(25),
                result.curve.at(50),
                result.accuracy,
            )
            steps = ", ".join(
                str(each.steps) for key, each in result.points.items() if key != "balanced"
            )
            interval = " to ".join(f"{100 * end:.1f}" for end in result.interval)
            row(
                architecture,
                recipe,
                *map(percent, accuracies),
                interval,
                percent(result.f1),
                f"{result.firing_rate:.3f}",
                steps,
            )
        point = result.points["balanced"]
        costs.append((architecture, point, result.loihi(model.network_, point.steps)))
    print("\nControls:", ", ".join(f"{key} {percent(value)}" for key, value in found.items()))
    header(
        "Loihi, balanced point",
        "steps",
        "accuracy",
        "cores",
        "estimate: ms",
        "mW",
        "mJ",
        "Compute Stick, measured: ms",
        "mW",
        "mJ",
    )
    for architecture, point, ours in costs:
        stick = compute_stick(architecture, "alphabet" if name == "alphabet" else "digits")
        figures = (
            f"{each:.3g}"
            for own in (ours, stick)
            for each in (own.latency_ms, own.power_mw, own.energy_mj)
        )
        row(architecture, point.steps, percent(point.accuracy), ours.cores, *figures)


def alphabet():
    measure("alphabet")


def digits():
    measure("digits")


def signers():
    measure("signers")


def largest():
    measure("largest", ["vgg9"])


if __name__ == "__main__":
    run_sections(__doc__, alphabet, digits, signers, largest)
