"""The command ``lzc``."""

from spikewright.simulations.cli.common import AsJson, Classes, Data, Reading, Samples, Seed, show


def lzc(
    data: Data,
    classes: Classes = None,
    reading: Reading = None,
    samples: Samples = 2000,
    seed: Seed = 42,
    as_json: AsJson = False,
) -> None:
    """Measure the normalised Lempel-Ziv complexity of the data themselves, by class."""
    from spikewright.simulations import commands, measuring

    report = measuring.lzc(commands.read(data, classes, samples, seed, reading))
    rows = [
        (f"class {label}", "{mean:.3f} (sd {sd:.3f}, {samples} samples)".format(**summary))
        for label, summary in report["classes"].items()
    ]
    show(report, as_json, rows)
