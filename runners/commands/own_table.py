"""``compare``: the benchmark on a user's table."""

import importlib.util
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from .. import environment
from ..data.specs import DatasetSpec, SplitSpec
from ..records.store import Store
from ..spec import parse
from ..trials import config
from ..trials.planning import plan
from .flags import read_options
from .run import execute

_TUNABLE = [
    "tabtranselu_plus",
    "tabtranselu",
    "catboost",
    "lightgbm",
    "xgboost_native",
    "mlp_scaled",
]
_OTHERS = ["random_forest_scaled", "linear", "majority"]
_OPTIONAL = ("catboost", "lightgbm")


def compare(args: Namespace) -> int:
    is_openml = args.file.startswith("openml:")
    name = args.file.replace(":", "-") if is_openml else Path(args.file).stem[:80]
    dataset = DatasetSpec(
        name=name,
        path=args.file if is_openml else str(Path(args.file).resolve()),
        target=args.target,
        task=args.task,
        read=read_options(args),
    )
    values = {"kind": args.split, "test_size": args.test_size, "column": args.split_column}
    split = parse(SplitSpec, values, "--split")
    if args.models:
        models = [model.strip() for model in args.models.split(",")]
    else:
        absent = [model for model in _OPTIONAL if not importlib.util.find_spec(model)]
        models = [model for model in _TUNABLE + _OTHERS * (not args.tune) if model not in absent]
        if absent:
            print(f'Without {" and ".join(absent)}. To add them: pip install ".[field]"')
    shared = [f"seeds={args.seeds}", f"tune={args.tune}", f"mlflow={not args.no_mlflow}"]
    shared += [
        f"metric={config.quoted(args.metric)}",
        f"workers={args.workers}".replace("None", "null"),
    ]
    config_dir = args.config_dir.resolve() if args.config_dir else None
    with config.composer(config_dir) as composer:
        requests = composer.requests([[*shared, f"model={config.quoted(m)}"] for m in models])
    # The user's names never pass through Hydra, which would read ${...} in them.
    labels = {"name": args.name or f"compare-{name}", "title": f"{name}: predicting {args.target}"}
    settings = parse(
        config.Settings, requests[0].settings.model_dump() | labels | {"split": split}, ""
    )
    requests = [
        replace(request, dataset=dataset, dataset_label=name, settings=settings, as_published=False)
        for request in requests
    ]
    store = Store(environment.results_folder())
    return execute(plan(requests, store, args.command_line, config_dir), store)
