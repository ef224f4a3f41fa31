import os
import subprocess

import pytest

from tests.processes import TABTRANSELU, predictions


@pytest.mark.skipif(
    "TABTRANSELU_TEST_SLURM" not in os.environ, reason="needs the test cluster: see .ci/with-slurm"
)
@pytest.mark.slow
def test_slurm_equals_a_local_run_and_survives_a_failing_job(
    own, cli, results, tmp_path, monkeypatch
):
    words = ["run", "-m", "-cd", str(own), "dataset=wine_cultivars", "model=linear,moody"]
    words += ["seeds=2", "mlflow=false"]
    cli(*words)
    monkeypatch.setenv("TABTRANSELU_RESULTS", str(tmp_path / "cluster"))
    command = [*TABTRANSELU, *words, "hydra/launcher=slurm"]
    failing = subprocess.run(
        command, env=os.environ | {"MOODY": "raise"}, capture_output=True, text=True, timeout=240
    )
    assert failing.returncode == 1 and "(n=1)" in failing.stdout, failing.stdout + failing.stderr
    assert subprocess.run(command, timeout=240).returncode == 0
    assert predictions(tmp_path / "cluster") == predictions(results)
    nodes = subprocess.run(
        ["squeue", "-h", "-t", "all", "-o", "%N"], capture_output=True, text=True
    )
    assert set(nodes.stdout.split()) == {"n1", "n2"}
