"""Merging a standalone project's many source files into two.

Most of stock Brian2's build time goes into parsing the same standard headers for every file.
"""

import re
from pathlib import Path

from brian2.devices.cpp_standalone.device import CPPWriter
from jinja2 import Template

LOOPS = "spikewright_loops.cpp"
SETUP = "spikewright_setup.cpp"
"""Allocates, loads and saves arrays. It runs once, so it is not worth optimising."""

_LOOP_FILES = ["brianlib/spikequeue.cpp", "network.cpp"]
_SETUP_FILES = ["objects.cpp", "run.cpp", "main.cpp"]
_STANDARD = "chrono climits cmath csignal cstdlib ctime fstream iostream map random set string"
_HEADERS = [
    *(f"<{name}>" for name in f"{_STANDARD} tuple vector omp.h stdlib.h time.h".split()),
    *(f'"{name}.h"' for name in ("objects", "network", "run", "synapses_classes", "layout")),
    *(f'"brianlib/{name}.h"' for name in ("clocks", "common_math", "dynamic_array")),
    '"brianlib/stdint_compat.h"',
]


def merge_sources(writer: CPPWriter, template: Template) -> bool:
    """Replace the writer's source files by merged ones, and say whether all could be merged.

    A file that brings a user's macros or headers stays apart, since they could change the meaning
    of the files after it.
    """
    code_objects = sorted(name for name in writer.source_files if name.startswith("code_objects/"))
    texts = {
        name: (Path(writer.project_dir) / name).read_text()
        for name in [*code_objects, *_SETUP_FILES]
    }
    plain = {name: text for name, text in texts.items() if _is_plain(text)}
    included = {header for text in plain.values() for header in _includes(text)}
    headers = [header for header in _HEADERS if header in included]
    headers += [f'"{name.removesuffix(".cpp")}.h"' for name in code_objects]
    entry_points = [
        (name, re.findall(r"^void (_\w+)\(\)", plain[name], re.MULTILINE))
        for name in code_objects
        if name in plain
    ]
    setup = [name for name in _SETUP_FILES if name in plain]
    merged = {*plain, *_LOOP_FILES, "synapses_classes.cpp"} & writer.source_files
    writer.source_files -= merged
    writer.header_files |= merged
    self_contained = not writer.source_files
    writer.write(
        LOOPS, template.render(headers=headers, code_objects=entry_points, others=_LOOP_FILES)
    )
    writer.write(SETUP, template.render(headers=[], code_objects=[], others=setup))
    return self_contained


def _includes(text: str) -> list[str]:
    return re.findall(r"^\s*#\s*include\s*(\S+)", text, re.MULTILINE)


def _is_plain(text: str) -> bool:
    return not re.search(r"^\s*#\s*define\s+(?!_brian_pow\b)", text, re.MULTILINE) and all(
        header in _HEADERS or header.startswith('"code_objects/') for header in _includes(text)
    )
