import ast
import subprocess
import sys
import tomllib

import pytest

from scripts import install
from tests.processes import ROOT


@pytest.fixture
def pip(monkeypatch):
    """What would be installed. No index has a CPU build of torch, save the one that is named."""
    calls = []

    def record(folder, *words, may_fail=False):
        calls.append(" ".join(words))
        return not may_fail

    monkeypatch.setattr(install, "pip", record)
    return calls


def test_an_old_python_gets_one_line_and_no_environment(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "version_info", (3, 10, 4))
    with pytest.raises(SystemExit, match="^This needs Python 3.11 to 3.13.*PYTHON=python3.12$"):
        install.main(tmp_path / "venv", "cpu")
    assert not (tmp_path / "venv").exists()


def test_the_script_parses_on_an_old_python():
    ast.parse((ROOT / "scripts" / "install.py").read_text(), feature_version=(3, 6))


@pytest.mark.slow
def test_another_pythons_environment_is_replaced(tmp_path, pip, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    (tmp_path / "bin").mkdir()
    (tmp_path / "pyvenv.cfg").write_text("version = 3.10.4")
    (tmp_path / "bin" / "python").write_text("#!/bin/sh\necho '(3, 10)'")
    (tmp_path / "bin" / "python").chmod(0o755)
    install.main(tmp_path, "cpu")
    assert (
        subprocess.run([tmp_path / "bin" / "python", "-c", "import tomllib, pip"]).returncode == 0
    )
    assert install.CPU_BUILDS in pip[1] and pip[1].endswith("+cpu") and "--quiet" not in pip[2]
    (tmp_path / "kept").touch()
    pip.clear()
    install.main(tmp_path, "cuda")
    assert (tmp_path / "kept").exists() and "+cpu" not in str(pip)


def test_the_package_never_asks_for_xgboost_cpu():
    needs = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert [need.partition(">")[0] for need in needs if "xgboost" in need] == ["xgboost"]
    assert "pandas==2.2.3.*" in install.floors()
