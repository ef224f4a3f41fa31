"""``compare``: the benchmark on a user's table."""

from argparse import Namespace
from dataclasses import replace

from ..environment import conf_file
from ..records import keys
from ..spec import parse
from ..trials import config
from .flags import dataset_spec, split_spec
from .pipeline import execute


def _usual(requests: list[config.Request], tuned: bool) -> list[config.Request]:
    """Of the usual models, those that can run here."""
    kept, absent = [], []
    for request in requests:
        if keys.model_reach(request.model.classifier, request.model.regressor).missing:
            absent.append(request.model)
        elif request.model.search or not tuned:
            kept.append(request)
    if absent:
        extras = ",".join(sorted({model.extra for model in absent if model.extra}))
        names = " and ".join(model.name for model in absent)
        print(f"Without {names}." + f' To add them: pip install ".[{extras}]"' * bool(extras))
    return kept


def compare(args: Namespace) -> int:
    dataset, split = dataset_spec(args), split_spec(args)
    models = args.models.split(",") if args.models else conf_file("compare")["models"]
    shared = [f"seeds={args.seeds}", f"tune={args.tune}", f"mlflow={not args.no_mlflow}"]
    shared += [f"metric={config.quoted(args.metric)}", f"device={config.quoted(args.device)}"]
    shared += [f"workers={args.workers}".replace("None", "null")]
    config_dir = args.config_dir.resolve() if args.config_dir else None
    with config.composer(config_dir) as composer:
        requests = composer.requests(
            [[*shared, f"model={config.quoted(m.strip())}"] for m in models]
        )
    # The user's names never pass through Hydra, which would read ${...} in them.
    name = dataset.name
    labels = {"name": args.name or f"compare-{name}", "title": f"{name}: predicting {args.target}"}
    values = requests[0].settings.model_dump() | labels | {"split": split}
    settings = parse(config.Settings, values, "")
    requests = requests if args.models else _usual(requests, bool(args.tune))
    requests = [
        replace(request, settings=settings, dataset=dataset, dataset_label=name, as_published=False)
        for request in requests
    ]
    return execute(requests, args.command_line, config_dir)
