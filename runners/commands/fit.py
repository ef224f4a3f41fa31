"""``fit``: train on a table and save the model."""

import sys
import time
import warnings
from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
from omegaconf import OmegaConf

from ... import metrics, output
from ...deploy.archive import SAVED_MODEL
from ...deploy.thresholds import Goal
from ...errors import InputError, TableWarning, unknown
from ...estimators import TabTranSELUClassifier, TabTranSELURegressor
from ...quoting import shell_word
from ...recipes import DEFAULT_NAME
from .. import environment
from ..data.own import read_own
from ..data.splits import inner_folds
from ..trials.final import Final
from .flags import dataset_spec, pairs, split_spec
from .keeping import Kept
from .privacy import privacy

_FLAGS = {"column_types": "--type", "categorical_features": "--type", "keep_case": "--keep-case"}


def _values(items: list[str]) -> dict[str, Any]:
    for name in _FLAGS.keys() & pairs(items, "--set"):
        raise InputError(f"For a file, use {_FLAGS[name]} in place of --set {name}.")
    try:
        values: Any = OmegaConf.to_container(OmegaConf.from_dotlist(items))
    except Exception as error:  # from the YAML parser or from OmegaConf's
        raise InputError(f"--set takes values such as 3, 0.1 or [64,32]: {error}") from None
    return values


def _settings(args: Namespace) -> dict[str, Any]:
    valid = TabTranSELUClassifier().get_params()
    for name in (given := _values(args.set)):
        if name not in valid:
            raise unknown("parameter", name, valid)
    if args.split_column and "cv" in given:
        raise InputError("--split decides the folds here. Leave out --set cv.")
    if isinstance(weights := given.get("class_weight"), dict):  # a file's labels are text
        given["class_weight"] = {str(label): weight for label, weight in weights.items()}
    settings = {"random_state": args.seed, "verbose": sys.stderr.isatty(), "device": args.device}
    settings |= {} if args.test_size is None else {"validation_fraction": args.test_size}
    settings |= {"stop_on": None if args.metric in metrics.SAME_AS_LOSS else args.metric}
    return settings | {"time_limit": args.time_limit} | given


def _of_recipe(final: Final, recipe: str, settings: dict[str, Any]) -> Kept:
    table, dataset = final.table, final.table.dataset
    if final.split.column:
        settings = settings | {"cv": inner_folds(dataset, final.split, final.seed)}
    kind: Any = TabTranSELUClassifier if dataset.classes else TabTranSELURegressor
    model = kind.from_recipe(recipe, column_types=table.schema, **settings)
    if final.goal and not (model.validation_fraction or model.cv or "at" in final.goal.values):
        raise InputError("This recipe holds out no rows to choose a threshold on. Add --test-size.")
    with warnings.catch_warnings(action="ignore", category=TableWarning):  # they stand above
        model.fit(table.raw, dataset.table[dataset.target], table.weights)
    if len(getattr(model, "classes_", ())) != len(dataset.classes):
        raise InputError("One class has only rows of weight 0. Remove those rows.")
    model.metadata_ = {"reading": {"target": dataset.target, "columns": list(table.raw.columns)}}
    name, out_of_fold = f"the recipe {recipe!r}", model.oof_predictions_
    return Kept(final.predictor(model, name, out_of_fold), out_of_fold)


def _told(kept: Kept, final: Final, out: Path) -> list[str]:
    predictor, model = kept.predictor, kept.predictor.model
    own: Any = getattr(model, "runtime_", None) and model
    how = f" for {len(own.history_)} epochs on {own.runtime_['device']}" if own else ""
    lines = [f"Trained {predictor.name}{how}, and saved it as {out}"]
    lines += privacy(predictor)
    if predictor.expected:
        scores = ", ".join(f"{k} {v:.4g}" for k, v in list(predictor.expected.items())[:3])
        splits = f"{kept.splits} split{'s' * (kept.splits != 1)}"
        lines.append(f"Expect about {scores}: from {splits}, on rows that chose nothing.")
    if (line := predictor.threshold) and predictor.classes is not None:
        label = str(predictor.classes[line.positive])
        lines.append(f"It predicts {label!r} from a probability of {line.probability:.4g} up.")
        if (answers := kept.out_of_fold) is not None and (held := ~np.isnan(answers[:, 0])).any():
            alarm = line.decide(answers[held]) == line.positive
            case = final.table.dataset.y[held] == line.positive
            found = (alarm & case).sum()
            lines[-1] += (
                f" On out-of-fold rows, that has precision {found / max(alarm.sum(), 1):.3f} and "
                f"recall {found / max(case.sum(), 1):.3f}; `evaluate` tests it on new ones."
            )
    return lines


def fit(args: Namespace) -> int:
    output.File(args.out, SAVED_MODEL, inputs=[args.file]).check()
    goal, split = args.threshold and Goal.parse(args.threshold), split_spec(args)
    recipe, seed = "paper" if args.paper else args.recipe or DEFAULT_NAME, args.seed
    if in_harness := args.model or args.protocol or args.tune or args.models:
        if args.paper or args.recipe or args.test_size:
            raise InputError(
                "--recipe, --paper and --test-size go without --model, --models, --protocol and "
                "--tune. For the published model, use --model tabtranselu."
            )
    else:
        settings = _settings(args)
        checked = settings | {"stop_on": None, "random_state": None}  # those depend on the table
        TabTranSELUClassifier.from_recipe(recipe, **checked).check_params()
        seed = settings["random_state"]

    table = read_own(dataset_spec(args), split)
    dataset, start = table.dataset, time.perf_counter()
    print(*dataset.notes, sep="\n", flush=True)
    final = Final(table, split, seed, args.device, goal, args.positive)
    if in_harness:
        from .fit_any import fit_any  # Hydra is slow to import

        kept = fit_any(args, final, _values(args.set))
    else:
        kept = _of_recipe(final, recipe, settings)
    seconds = time.perf_counter() - start
    kept.predictor.save(args.out)
    print(*_told(kept, final, args.out), sep="\n")
    if args.mlflow:
        from ..tracking.serving import log_model

        source: dict[str, Any] = {"file": Path(args.file).name, "target": dataset.target}
        source |= {"model": kept.predictor.name} if in_harness else {"recipe": recipe}
        source |= {"rows": len(dataset.y), "dataset_fingerprint": dataset.summary.fingerprint}
        source |= {"split.kind": split.kind, "split.column": split.column}
        known = {"y": dataset.table[dataset.target], "out_of_fold": kept.out_of_fold}
        folder, name = environment.results_folder(), args.out.name
        uri = log_model(kept.predictor, folder, name, seconds=seconds, params=source, **known)
        print(f"To serve it: mlflow models serve --env-manager local -m {shell_word(uri)}")
    return 0
