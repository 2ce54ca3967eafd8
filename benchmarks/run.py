"""Run the speed benchmarks, and write their rows into the table in docs/benchmarks.md.

Real data come from SPIKEWRIGHT_DATA, and the peers from the interpreter in PEER_PYTHON. Any option
makes it print only. The exit status is 1 if a benchmark or a peer failed, or did other work.
"""

import argparse
import json
import multiprocessing
import os
import re
import sys
import time
from contextlib import suppress
from importlib import import_module

import speed_table
from harness import CORES, HERE, Row, Timing, UnavailableError, describe, wanted

FIRST = ("machine", "simulation", "prediction", "backprop", "conv", "conversion_speed", "calls")
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def discover():
    """Return each benchmark's source by its name. Importing them all would take seconds."""
    sources = {path.stem: path.read_text(encoding="utf-8") for path in sorted(HERE.glob("*.py"))}
    names = dict.fromkeys([*FIRST, *sources])
    return {n: sources[n] for n in names if re.search(r"^def rows\(", sources.get(n, ""), re.M)}


def produce(name, threads, pipe):
    """In a process of its own: send the benchmark's rows, and then any reason why it stopped."""
    os.sched_setaffinity(0, CORES[:threads])
    try:
        for row in import_module(name).rows():
            if wanted(row.workload):
                pipe.send(row)
    except UnavailableError as error:
        pipe.send(error)
    except Exception as error:
        pipe.send(describe(error))


def results(name, threads, options):
    settings = vars(options) | {"threads": threads, "cores": CORES}
    os.environ["BENCHMARK_SETTINGS"] = json.dumps(settings)
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    context = multiprocessing.get_context("spawn")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=produce, args=(name, threads, sender))
    process.start()
    sender.close()
    with suppress(EOFError):
        while True:
            yield receiver.recv()
    process.join()
    if process.exitcode:
        yield f"its process ended with status {process.exitcode}"


def compare_with_one_thread(row, single):
    """Give our gain, and let each peer keep its time on one thread where that is its best."""
    gain = f"{single.ours.seconds / row.ours.seconds:.2f} times our speed on one thread"
    row.note = "; ".join(filter(None, [gain, row.note]))
    for name, each in single.peers.items():
        own = row.peers.get(name)
        if isinstance(each, Timing) and not (
            isinstance(own, Timing) and own.seconds < each.seconds
        ):
            row.peers[f"{name} (1 thread)"] = each
            if isinstance(own, Timing):
                del row.peers[name]


def run(name, thread_counts, options):
    """Return the benchmark's lines, whether it was able to run, and whether all went well."""
    lines, singles, available, well = [], {}, True, True
    for threads in thread_counts:
        for result in results(name, threads, options):
            if isinstance(result, Row):
                if threads == 1:
                    singles[result.workload] = result
                elif result.workload in singles:
                    compare_with_one_thread(result, singles[result.workload])
                lines.append(speed_table.row_line(name, threads, result))
                well &= not speed_table.faults(result)
            elif isinstance(result, UnavailableError):
                lines.append(speed_table.line(name, f"NOT RUN: {result}", threads))
                available = False
            else:
                lines.append(speed_table.line(name, f"FAILED: {result}", threads))
                well = False
            print(lines[-1], flush=True)
    return lines, available, well


def main():
    sources = discover()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=sources, metavar="NAME", help=" ".join(sources))
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that all works")
    parser.add_argument("--ours", action="store_true", help="leave out the peers")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine")
    parser.add_argument("--threads", type=int, choices={1, len(CORES)}, help="only these rows")
    parser.add_argument("--match", metavar="REGEX", help="only these workloads")
    options = parser.parse_args()
    writing = not any(value for key, value in vars(options).items() if key != "names")
    usual = [name for name, source in sources.items() if "\nON_REQUEST = True" not in source]
    failed = []
    print(*speed_table.HEADER, sep="\n", flush=True)
    for name in options.names or usual:
        counts = sorted({1, len(CORES) if "\nALL_CORES = True" in sources[name] else 1})
        started = time.perf_counter()
        lines, available, well = run(
            name, [each for each in counts if options.threads in (None, each)], options
        )
        print(f"{name} took {time.perf_counter() - started:.0f} s", file=sys.stderr)
        if writing:
            speed_table.write(name, lines, sources, replace=available)
        if not well:
            failed.append(name)
    return f"Something failed in: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
