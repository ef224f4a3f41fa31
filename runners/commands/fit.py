"""``fit``: train on a table and save the model."""

import shlex
import sys
import time
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from ...deploy.saving import save_model
from ...errors import InputError, TableWarning, unknown
from ...estimators import TabTranSELUClassifier, TabTranSELURegressor
from .. import environment
from ..data.own import read_own
from ..data.splits import inner_folds
from .flags import dataset_spec, pairs, require_writable, split_spec

_FLAGS = {"column_types": "--type", "keep_case": "--keep-case"}


def _settings(items: list[str]) -> dict[str, Any]:
    valid = TabTranSELUClassifier().get_params()
    for name in pairs(items, "--set"):
        if name not in valid:
            raise unknown("parameter", name, valid)
        if name in _FLAGS:
            raise InputError(f"For a file, use {_FLAGS[name]} in place of --set {name}.")
    try:
        values: Any = OmegaConf.to_container(OmegaConf.from_dotlist(items))
    except Exception as error:  # from the YAML parser or from OmegaConf's
        raise InputError(f"--set takes values such as 3, 0.1 or [64,32]: {error}") from None
    return values


def fit(args: Namespace) -> int:
    require_writable(args.out, args.file)
    settings = {"random_state": args.seed, "verbose": sys.stderr.isatty(), "device": args.device}
    settings |= {} if args.test_size is None else {"validation_fraction": args.test_size}
    settings |= _settings(args.set)
    if type(seed := settings["random_state"]) is not int or not 0 <= seed < 2**32:
        raise InputError(f"The seed must be a whole number from 0 up; got {seed!r}.")
    recipe, split = "paper" if args.paper else args.recipe, split_spec(args)
    if split.column and "cv" in settings:
        raise InputError("--split decides the folds here. Leave out --set cv.")
    TabTranSELUClassifier.from_recipe(recipe, **settings).check_params()

    table = read_own(dataset_spec(args), split)
    dataset = table.dataset
    print(*dataset.notes, sep="\n", flush=True)
    settings |= {"cv": inner_folds(dataset, split, seed)} if split.column else {}
    kind: Any = TabTranSELUClassifier if dataset.classes else TabTranSELURegressor
    model = kind.from_recipe(recipe, column_types=table.schema, **settings)
    y, start = dataset.table[dataset.target], time.perf_counter()
    with warnings.catch_warnings(action="ignore", category=TableWarning):  # they stand above
        model.fit(table.raw, y, table.weights)
    seconds = time.perf_counter() - start
    model.metadata_ = {"reading": {"target": dataset.target, "columns": list(table.raw.columns)}}
    save_model(model, args.out)
    trained = f"{len(model.history_)} epochs on {model.runtime_['device']}"
    print(f"Trained the recipe {recipe!r} for {trained}, and saved it as {args.out}")
    if args.mlflow:
        from ..tracking.serving import log_model

        source = {"file": Path(args.file).name, "target": dataset.target, "recipe": recipe}
        source |= {"rows": len(y), "dataset_fingerprint": dataset.summary.fingerprint}
        source |= {"split.kind": split.kind, "split.column": split.column}
        folder = environment.results_folder()
        uri = log_model(model, folder, args.out.name, y=y, seconds=seconds, params=source)
        print(f"To serve it: mlflow models serve --env-manager local -m {shlex.quote(uri)}")
    return 0
