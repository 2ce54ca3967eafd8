"""Finding and running the C++ compiler."""

import functools
import os
import platform
import shlex
import shutil
import subprocess
from pathlib import Path

ALIGNMENT = 64
"""A cache line, and the widest vector."""

_NATIVE = (
    ["-march=native", "-mprefer-vector-width=512"]
    if platform.machine() in ("x86_64", "AMD64")
    else ["-mcpu=native"]
)
# No -ffast-math: sums keep their order, and NaN stays visible to the divergence check.
_LIBRARY_FLAGS = [
    *_NATIVE,
    *("-O3", "-std=c++14", "-w", "-fno-math-errno", "-fno-trapping-math"),
    *("-fPIC", "-shared", "-fvisibility=hidden"),
]


class CompilerError(RuntimeError):
    """There is no C++ compiler, or it failed."""


def find_compiler() -> tuple[str, ...]:
    """Return the compiler's command: ``CXX`` if it is set, else g++ or clang++."""
    chosen = shlex.split(os.environ.get("CXX", ""))
    for command in [chosen] if chosen else [["g++"], ["clang++"]]:
        if shutil.which(command[0]):
            return tuple(command)
    missing = f"CXX names {chosen[0]!r}, which was not found" if chosen else "none was found"
    raise CompilerError(
        f"this back end needs a C++ compiler, and {missing}. Install g++ or clang "
        "(Debian: apt install g++ make), or use the slower back end 'numpy'"
    )


def fingerprint() -> str:
    """Describe the compiler's version, our flags and the processor's instruction sets."""
    return _fingerprint(find_compiler())


@functools.cache
def _fingerprint(compiler: tuple[str, ...]) -> str:
    macros = _run([*compiler, *_NATIVE, "-dM", "-E", "-x", "c++", os.devnull])
    return "\n".join([*compiler, *_LIBRARY_FLAGS, *sorted(macros.splitlines())])


def compile_library(source: Path, library: Path) -> None:
    """Compile one source file into a shared library tuned to this processor."""
    # GCC would merge the rows of a strip of weights by gathering them.
    own = [] if "__clang__" in fingerprint() else ["-fno-loop-unroll-and-jam"]
    _run([*find_compiler(), *_LIBRARY_FLAGS, *own, str(source), "-o", str(library)])


def _run(command: list[str]) -> str:
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode:
        raise CompilerError(f"{command[0]} failed: {result.stderr.strip()[:2000]}")
    return result.stdout
