"""What `make install` runs: install.py FOLDER cpu|cuda|floors.

It keeps to the syntax of Python 3.6, so that a Python that is too old can say so.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

CPU_BUILDS = "https://download.pytorch.org/whl/cpu"
ROOT = Path(__file__).resolve().parents[1]
PRINT_VERSION = "import pip, sys; print(sys.version_info[:2])"


def pip(folder: Path, *arguments: str, may_fail: bool = False) -> bool:
    """Run ``pip install`` in the environment, and return whether it succeeded.

    A failure ends the script. With ``may_fail`` it does not, and pip's output is hidden.
    """
    command = [str(folder / "bin" / "python"), "-m", "pip", "install"]
    if not sys.dont_write_bytecode:
        # Compiling every module is slow, and Python will compile those that are used.
        command.append("--no-compile")
    process = subprocess.run([*command, *arguments], capture_output=may_fail, cwd=ROOT)
    if process.returncode != 0 and not may_fail:
        sys.exit("Installing failed, for the reason above. Mend that, and run make again.")
    return process.returncode == 0


def is_usable(python: Path) -> bool:
    """Whether an environment's Python runs, has pip, and is of this script's version."""
    if not python.exists():
        return False
    process = subprocess.run([str(python), "-c", PRINT_VERSION], capture_output=True, text=True)
    return process.stdout.strip() == str(sys.version_info[:2])


def prepare(folder: Path) -> None:
    """Make an environment of this Python. A broken one, or one of another Python, is replaced."""
    python = folder / "bin" / "python"
    if (folder / "pyvenv.cfg").exists() and not is_usable(python):
        print(f"Replacing {folder}, which is broken or has another Python.", flush=True)
        shutil.rmtree(folder)
    if not python.exists():
        process = subprocess.run([sys.executable, "-m", "venv", str(folder)])
        if process.returncode != 0:
            sys.exit(f"{folder} could not be made. On Debian or Ubuntu, install python3-venv.")
    for stamp in folder.glob(".installed*"):
        stamp.unlink()


def install_torch(folder: Path, build: str) -> None:
    """Install this build of the pinned torch. On Linux the usual index has only the CUDA build."""
    requirements = (ROOT / "requirements.lock").read_text().split()
    pinned = next(line for line in requirements if line.startswith("torch=="))
    if build == "cuda":
        pip(folder, pinned.replace("==", "==="))  # an installed CPU build would satisfy ==
    elif sys.platform == "linux":
        print("Installing torch's CPU build. For a GPU: make install TORCH=cuda", flush=True)
        cpu_build = pinned + "+cpu"
        if not pip(folder, "--no-deps", cpu_build, may_fail=True):
            pip(folder, "--no-deps", "--index-url", CPU_BUILDS, cpu_build)


def floors() -> "list[str]":
    """Return each of the package's requirements, at the oldest minor version that it allows."""
    import tomllib  # not at the top, because Python has it only from 3.11

    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    return [re.sub(r">=([\d.]+).*", r"==\1.*", line) for line in project["dependencies"]]


def main(folder: Path, build: str) -> None:
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        version = sys.version.split()[0]
        sys.exit(f"This needs Python 3.11 to 3.13, not {version}. Try: make PYTHON=python3.12")
    if build not in ("cpu", "cuda", "floors"):
        sys.exit(f"TORCH must be cpu or cuda; got {build!r}.")
    prepare(folder)
    if build == "floors":
        pip(folder, *floors(), "--editable", ".[field,pretrained,tune,cluster,onnx,dev]")
    else:
        install_torch(folder, build)
        pip(folder, "-r", "requirements.lock")
        pip(folder, "--quiet", "--no-deps", "--editable", ".")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2])
