"""Put the compiled engine in the wheel. All else is in pyproject.toml."""

import runpy
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

ENGINE = Path("tabtranselu/engine")


class Build(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:  # a checkout builds it on first use, and again after an edit
            return
        building = runpy.run_path(str(ENGINE / "building.py"))
        folder = self.build_lib / ENGINE
        try:
            built = {building["build"](name, folder) for name in building["INSTRUCTION_SETS"]}
        except OSError as error:
            self.warn(f"The wheel has no CPU engine: {error}")
            built = set()
        digests = set(folder.glob("*.sha256"))  # pip checks the files of a wheel itself
        for stale in (set(folder.glob("*.so")) - built) | digests:
            stale.unlink()


class Wheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        """The engine uses nothing of Python's, so one wheel serves each of its versions."""
        return "py3", "none", super().get_tag()[2]


class Binary(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(cmdclass={"build_py": Build, "bdist_wheel": Wheel}, distclass=Binary)
