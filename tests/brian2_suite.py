"""Run Brian2's own standalone tests on our device, then stock Brian2 on those that failed.

The exit status is 1 if any test fails on our device alone. Use ``make brian2-suite``.
This script is also the pytest plugin that collects the outcomes: PYTEST_DONT_REWRITE
"""

import sys

import brian2
import brian2.tests

import spikewright.simulations.device  # noqa: F401

only, passed, failed = set(), set(), set()


def pytest_collection_modifyitems(items):
    if only:
        items[:] = [item for item in items if item.nodeid in only]


def pytest_runtest_logreport(report):
    if report.failed:
        failed.add(report.nodeid)
    elif report.passed and report.when == "call":
        passed.add(report.nodeid)


def run(device):
    brian2.test(
        [],
        test_codegen_independent=False,
        test_standalone=device,
        test_in_parallel=[],
        additional_args=["-p", "__main__", "-p", "no:cacheprovider", "--tb=short"],
    )


if __name__ == "__main__":
    run("spikewright")
    ours_passed = len(passed)
    only.update(failed)
    failed.clear()
    if only:
        run("cpp_standalone")
    ours_alone = sorted(only - failed)
    print(f"{ours_passed} passed, {len(failed)} fail on stock Brian2 too")
    print(f"{len(ours_alone)} fail on our device alone", *ours_alone, sep="\n  ")
    sys.exit(bool(ours_alone) or not ours_passed)
