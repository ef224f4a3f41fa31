"""``tabtranselu compare``."""

from argparse import Namespace

from ...errors import InputError
from ..api import comparing
from .flags import table_arguments


def compare(args: Namespace) -> int:
    comparison = comparing.compare(
        args.file,
        args.target,
        models=args.models,
        metric=args.metric,
        folds=args.folds,
        repeats=args.repeats,
        seeds=_seeds(args.seeds),
        test_size=args.test_size,
        margin=args.margin,
        protocol=args.protocol,
        tune=args.tune,
        stop_on=args.stop_on,
        time_limit=args.time_limit,
        device=args.device,
        workers=args.workers,
        experiment_name=args.name,
        config_dir=args.config_dir,
        mlflow=not args.no_mlflow,
        **table_arguments(args),
    )
    print(f"\n{comparison}")
    if comparison.complete:
        return 0
    return 1


def _seeds(text: str | None) -> int | list[int] | None:
    """A count such as 10, or a list such as [100,101]."""
    if text is None:
        return None
    try:
        if text.startswith("[") or "," in text:
            return [int(seed) for seed in text.strip("[]").split(",")]
        return int(text)
    except ValueError:
        raise InputError(
            f"--seeds takes a count, or a list such as [100,101]; got {text!r}."
        ) from None
