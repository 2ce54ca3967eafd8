"""The device behind ``brian2.set_device("spikewright")``."""

import shutil
from pathlib import Path
from typing import Any

from brian2.devices.cpp_standalone.codeobject import CPPStandaloneCodeObject
from brian2.devices.cpp_standalone.device import CPPStandaloneDevice, CPPWriter

from spikewright.simulations import compiler as toolchain
from spikewright.simulations.cache import cached_build, content_key
from spikewright.simulations.device import unity
from spikewright.simulations.device.generator import LoopGenerator, templater


class SpikewrightCodeObject(CPPStandaloneCodeObject):
    """A standalone code object with our loops."""

    templater = templater("dropin")
    generator_class = LoopGenerator


class SpikewrightDevice(CPPStandaloneDevice):
    """``cpp_standalone`` with faster loops, a faster build and a build cache.

    All-to-all and one-to-one synapses without delays skip the spike queue and the index arrays.
    Any other synapses run Brian2's own code. Precision, schedule and ``rand()`` are the script's.
    """

    def __init__(self) -> None:
        super().__init__()
        self.headers.append('"layout.h"')
        self._cacheable = False

    def code_object_class(self, codeobj_class: Any = None, fallback_pref: Any = None) -> Any:
        return codeobj_class or SpikewrightCodeObject

    def copy_source_files(self, writer: CPPWriter, directory: str) -> None:
        super().copy_source_files(writer, directory)
        writer.write(
            "layout.h", SpikewrightCodeObject.templater.env.get_template("layout.h").render()
        )

    def generate_makefile(self, writer: CPPWriter, compiler: str, **settings: Any) -> None:
        if compiler == "msvc":
            raise NotImplementedError("the spikewright device needs g++ or clang")
        template = SpikewrightCodeObject.templater.env.get_template("unit.cpp")
        # The cache cannot see into a user's own headers, sources and libraries.
        self._cacheable = (
            unity.merge_sources(writer, template) and " -l" not in f" {settings['linker_flags']}"
        )
        super().generate_makefile(writer, compiler, **settings)

    def compile_source(self, directory: str, compiler: str, debug: bool, clean: bool) -> None:
        fingerprint = toolchain.fingerprint()
        make = super().compile_source
        if clean or not self._cacheable:
            make(directory, compiler, debug, clean)
            return
        project = Path(directory)

        def build(entry: Path) -> None:
            make(directory, compiler, debug, clean)
            shutil.copy(project / "main", entry)

        names = sorted({"makefile", *self.writer.source_files, *self.writer.header_files})
        key = content_key(fingerprint, *names, *((project / name).read_bytes() for name in names))
        with cached_build(key, build) as entry:
            (project / "main").unlink(missing_ok=True)
            shutil.copy(entry / "main", project)
