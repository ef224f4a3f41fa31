import numpy as np
import pandas as pd

import tabtranselu


def test_a_long_table_is_tested_on_three_folds_and_a_repeat_adds_the_rest(capsys):
    generator = np.random.default_rng(0)
    table = pd.DataFrame(generator.normal(size=(2_500, 2)), columns=["x", "y"])
    asked = {"target": "y", "models": ["majority"], "workers": 1, "mlflow": False}

    tabtranselu.compare(table, **asked)
    assert "3 trials: 0 finished, 3 to run" in capsys.readouterr().out
    tabtranselu.compare(table, repeats=1, **asked)
    assert "5 trials: 3 finished, 2 to run" in capsys.readouterr().out
