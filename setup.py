"""Put the compiled kernels in the wheel. All else is in pyproject.toml."""

import runpy
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_py import build_py

KERNELS = Path("tabtranselu/nn/kernels")


class Build(build_py):
    def run(self) -> None:
        super().run()
        if self.editable_mode:  # a checkout builds them on first use, and again after an edit
            return
        building, folder = runpy.run_path(str(KERNELS / "building.py")), self.build_lib / KERNELS
        try:
            built = {building["build"](level, folder) for level in building["LEVELS"]}
        except OSError as error:
            self.warn(f"The wheel has no CPU kernels: {error}")
            built = set()
        digests = set(folder.glob("*.sha256"))  # pip checks the files of a wheel itself
        for stale in (set(folder.glob("*.so")) - built) | digests:
            stale.unlink()


class Wheel(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        """The kernels use nothing of Python's, so one wheel serves each of its versions."""
        return "py3", "none", super().get_tag()[2]


class Binary(Distribution):
    def has_ext_modules(self) -> bool:
        return True


setup(cmdclass={"build_py": Build, "bdist_wheel": Wheel}, distclass=Binary)
