"""The table of docs/benchmarks.md: its cells, and replacing one benchmark's lines in it."""

import math
import re

from harness import HERE, Timing

PAGE = HERE.parent / "docs" / "benchmarks.md"
BEGIN, END = "<!-- benchmarks/run.py writes from here -->", "<!-- to here -->"
COLUMNS = (
    "benchmark",
    "workload",
    "threads",
    "ours",
    "fastest peer",
    "ratio",
    "other peers' ratios",
    "peak MiB, ours / peer",
    "same work, ours / peer",
    "share of the limit",
    "notes",
)


def line(*cells):
    cells = [*map(str, cells), *[""] * (len(COLUMNS) - len(cells))]
    return "| " + " | ".join(re.sub(r"([|<*])", r"\\\1", cell) for cell in cells) + " |"


HEADER = [line(*COLUMNS), "|" + " --- |" * len(COLUMNS)]


def figure(value):
    """Write three significant digits, or all before the point."""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}" if value > 0 else "0"


def duration(seconds):
    units = (("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
    unit, size = next((each for each in units if seconds >= each[1]), units[-1])
    return f"{figure(seconds / size)} {unit}"


def faults(row):
    """List the peers that failed, or did other work than ours."""
    found = []
    for name, each in row.peers.items():
        if isinstance(each, str):
            found.append(f"FAILED {name}: {each}")
        elif each and row.check and not _agree(row.ours.work, each.work, row.tolerance):
            found.append(f"OTHER WORK {name}: {each.work}")
    return found


def _agree(ours, theirs, tolerance):
    return None not in (ours, theirs) and math.isclose(ours, theirs, rel_tol=tolerance)


def _memory(timing):
    if timing.peak is None:
        return "-"
    return f"{timing.peak:,.0f}" + ("" if timing.rise is None else f" (+{timing.rise:,.0f})")


def _work(timing):
    if timing.work is None:
        return "-"
    return f"{timing.work:,.0f}" if timing.work >= 1000 else f"{timing.work:.4g}"


def row_line(benchmark, threads, row):
    timings = [(name, each) for name, each in row.peers.items() if isinstance(each, Timing)]
    timings.sort(key=lambda each: each[1].seconds)
    ratios = [figure(each.seconds / row.ours.seconds) for _, each in timings]
    sides = [row.ours, *(each for _, each in timings[:1])]
    return line(
        benchmark,
        row.workload,
        threads,
        duration(row.ours.seconds) + (f" per {row.per}" if row.per else ""),
        *([f"{timings[0][0]}, {duration(sides[1].seconds)}", ratios[0]] if timings else ["", ""]),
        "; ".join(f"{name} {r}" for (name, _), r in zip(timings[1:], ratios[1:], strict=True)),
        " / ".join(map(_memory, sides)),
        f"{row.check} {' / '.join(map(_work, sides))}" if row.check else "",
        row.limit,
        "; ".join(filter(None, [row.note, *faults(row)])),
    )


def write(benchmark, lines, order, replace=True):
    """Put a benchmark's lines into the page. Without `replace`, lines that it has there stay."""
    before, rest = PAGE.read_text(encoding="utf-8").split(BEGIN)
    table, after = rest.split(END)
    groups = {name: [] for name in order}
    for each in table.strip().splitlines()[len(HEADER) :]:
        groups.get(each.split("|")[1].strip(), []).append(each)
    if replace or not groups[benchmark]:
        groups[benchmark] = lines
    table = "\n".join([*HEADER, *(each for group in groups.values() for each in group)])
    PAGE.write_text(f"{before}{BEGIN}\n\n{table}\n\n{END}{after}", encoding="utf-8")
