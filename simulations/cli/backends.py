"""The command ``backends``."""

from spikewright.simulations.cli.common import AsJson, show


def backends(as_json: AsJson = False) -> None:
    """Say which back ends work on this machine, and what each of the others needs."""
    from spikewright.simulations.backends.availability import NEEDS, missing

    lacking = {name: missing(name) for name in NEEDS}
    rows = [
        ("" if number else name, each)
        for name, parts in lacking.items()
        for number, each in enumerate([f"needs {part}" for part in parts] or ["ready"])
    ]
    report = {name: {"ready": not parts, "needs": parts} for name, parts in lacking.items()}
    show(report, as_json, rows)
