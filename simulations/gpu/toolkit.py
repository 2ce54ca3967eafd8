"""Finding the card, CUDA and GeNN, and running their tools."""

import ctypes
import functools
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from spikewright.simulations.compiler import CompilerError, find_compiler

TEMPLATES = Path(__file__).parent / "templates"
NOISE_TEMPLATES = Path(__file__).parents[1] / "device/templates/shared"
_CURAND = "libcurand.so.10"
_CAPABILITY = (75, 76)  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR


class MissingError(CompilerError):
    """This machine lacks a part of a back end. The message says how to get it."""


@dataclass(frozen=True)
class Card:
    """A GPU, with its memory in bytes and its compute capability, such as 90 for 9.0."""

    name: str
    memory: int
    capability: int


@functools.cache
def find_card() -> Card:
    """Return the first card that ``CUDA_VISIBLE_DEVICES`` leaves visible."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        raise MissingError("an NVIDIA card with its driver (libcuda.so.1 was not found)") from None
    device, name, memory = ctypes.c_int(), ctypes.create_string_buffer(256), ctypes.c_size_t()
    major, minor = ctypes.c_int(), ctypes.c_int()
    if status := (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDeviceTotalMem_v2(ctypes.byref(memory), device)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY[0], device)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY[1], device)
    ):
        raise MissingError(
            f"an NVIDIA card (the driver gave error {status}; check nvidia-smi and "
            "CUDA_VISIBLE_DEVICES)"
        )
    return Card(name.value.decode(), memory.value, 10 * major.value + minor.value)


def find_cuda() -> Path:
    """Return the CUDA toolkit's folder: ``CUDA_PATH``, that of nvcc, or /usr/local/cuda."""
    if chosen := os.environ.get("CUDA_PATH"):
        folders = [Path(chosen)]
    else:
        folders = [Path(nvcc).resolve().parents[1] for nvcc in [shutil.which("nvcc")] if nvcc]
        folders.append(Path("/usr/local/cuda"))
    for folder in (each for top in folders for each in (top, *top.glob("targets/*"))):  # conda's
        if (folder / "bin/nvcc").is_file() and (folder / "include/cuda.h").is_file():
            return folder.absolute()
    where = f"is not in CUDA_PATH, {chosen}" if chosen else "was not found"
    raise MissingError(f"the CUDA toolkit 12 or 13, which {where} (install it, and set CUDA_PATH)")


def find_curand() -> tuple[Path, Path]:
    """Return cuRAND's include folder and its library, from the toolkit or else from its wheel."""
    wheels = spec.submodule_search_locations if (spec := find_spec("nvidia")) else None
    # CUDA 12's wheel comes first, since it works with the drivers of both.
    folders = [Path(wheel) / name for name in ("curand", "cu13") for wheel in wheels or ()]
    for folder in [find_cuda(), *folders]:
        for library in [*folder.glob(f"lib*/{_CURAND}"), *folder.glob(f"lib/*/{_CURAND}")]:
            if (folder / "include/curand_kernel.h").is_file():
                return folder / "include", library
    raise MissingError("cuRAND (pip install '.[cuda]', or for CUDA 12 nvidia-curand-cu12)")


def find_genn() -> Path:
    """Return the folder that ``GENN_PATH`` names, if it holds GeNN 4.9."""
    folder = Path(chosen := os.environ.get("GENN_PATH", ""))
    if not chosen:
        found = "GENN_PATH is not set"
    elif not all((folder / name).is_file() for name in ("version.txt", "bin/genn-buildmodel.sh")):
        found = f"it is not in GENN_PATH, {chosen}"
    elif (version := (folder / "version.txt").read_text().strip()).startswith("4.9."):
        return folder.absolute()
    else:
        found = f"GENN_PATH holds {version}"
    raise MissingError(
        f"GeNN 4.9 ({found}; unpack it from github.com/genn-team/genn, and set GENN_PATH)"
    )


def nvcc_command(capability: int) -> list[str]:
    """Return the start of a command that compiles and links one file for such a card."""
    (include, library), host = find_curand(), find_compiler()
    return [
        str((find_cuda() / "bin/nvcc").resolve()),  # through a link, it misses its own headers
        *(("-ccbin", *host) if len(host) == 1 else ()),  # it takes no command with arguments
        *("-x", "cu", f"-arch=sm_{capability}", "-w"),
        # Thrust needs C++17 under CUDA 13. No fast maths: NaN must stay visible.
        *("-std=c++17", "-O2", "-rdc=true", "-I."),
        # Beside a wheel's cuRAND may lie another version of CUDA, which must not be found first.
        *("-Xcompiler", f"-idirafter{include}", "-Xlinker"),
        f"--no-as-needed,{library},-rpath={library.parent}",
    ]


def run_tool(
    command: Sequence[str], folder: Path | None = None, settings: Mapping[str, str] | None = None
) -> str:
    """Run a compiler or a build script in `folder`, with more environment `settings`."""
    result = subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, **(settings or {})},
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if result.returncode:
        cause = result.stderr.strip()[:2000] or result.stdout.strip()[-2000:]
        raise CompilerError(f"{Path(command[0]).name} failed: {cause}")
    return result.stdout


def render(name: str, folder: Path, **values: Any) -> None:
    """Write the template `name` into `folder`."""
    import jinja2

    loader = jinja2.FileSystemLoader([TEMPLATES, NOISE_TEMPLATES])
    templates = jinja2.Environment(loader=loader, trim_blocks=True, keep_trailing_newline=True)
    (folder / name).write_text(templates.get_template(name).render(values))
