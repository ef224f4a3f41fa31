"""What `make install` runs: install.py FOLDER cpu|cuda|floors.

It is written for any Python 3, so that one that is too old can say so.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

CPU_BUILDS = "https://download.pytorch.org/whl/cpu"
ROOT = Path(__file__).resolve().parents[1]
VERSION = "import sys; print(sys.version_info[:2])"


def pip(folder: Path, *words: str, trying: bool = False) -> bool:
    """Compiling every module is slow. Where it may, Python keeps those that are used."""
    lazily = [] if sys.dont_write_bytecode else ["--no-compile"]
    command = [str(folder / "bin" / "python"), "-m", "pip", "install", *lazily, *words]
    done = subprocess.run(command, capture_output=trying, cwd=ROOT)
    if done.returncode and not trying:
        sys.exit("Installing failed, for the reason above. Mend that, and run make again.")
    return not done.returncode


def prepare(folder: Path) -> None:
    """An environment of this Python. One of another, or a broken one, is replaced."""
    if (folder / "pyvenv.cfg").exists():
        python = folder / "bin" / "python"
        check = [str(python), "-c", "import pip; " + VERSION]
        found = python.exists() and subprocess.run(check, capture_output=True, text=True).stdout
        if found != f"{sys.version_info[:2]}\n":
            print(f"Replacing {folder}, which is broken or has another Python.", flush=True)
            shutil.rmtree(folder)
    making = [sys.executable, "-m", "venv", str(folder)]
    if not (folder / "bin" / "python").exists() and subprocess.run(making).returncode:
        sys.exit(f"{folder} could not be made. On Debian or Ubuntu, install python3-venv.")
    for stamp in folder.glob(".installed*"):
        stamp.unlink()


def install_torch(folder: Path, build: str) -> None:
    """On Linux the usual index has only the build with CUDA."""
    pinned = next(
        line for line in (ROOT / "requirements.lock").read_text().split() if line[:7] == "torch=="
    )
    if build == "cuda":  # with ==, an installed CPU build would do
        pip(folder, pinned.replace("==", "==="))
    elif sys.platform == "linux":
        print("Installing torch's CPU build. For a GPU: make install TORCH=cuda", flush=True)
        if not pip(folder, "--no-deps", pinned + "+cpu", trying=True):
            pip(folder, "--no-deps", "--index-url", CPU_BUILDS, pinned + "+cpu")


def floors() -> "list[str]":
    """Each of the package's requirements, at the oldest minor version that it allows."""
    import tomllib

    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    return [re.sub(r">=([\d.]+).*", r"==\1.*", need) for need in needs]


def main(folder: Path, build: str) -> None:
    if not (3, 11) <= sys.version_info[:2] <= (3, 13):
        found = sys.version.split()[0]
        sys.exit(f"This needs Python 3.11 to 3.13, not {found}. Try: make PYTHON=python3.12")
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
