"""``tabtranselu fit``."""

from argparse import Namespace
from typing import Any

from omegaconf import OmegaConf

from ...errors import InputError
from ..api import fitting
from .flags import pairs, table_arguments


def fit(args: Namespace) -> int:
    fitting.fit(
        args.file,
        args.target,
        model=args.model,
        models=args.models,
        metric=args.metric,
        threshold=args.threshold,
        positive=args.positive,
        recipe=args.recipe,
        params=_params(args.set),
        test_size=args.test_size,
        protocol=args.protocol,
        tune=args.tune,
        time_limit=args.time_limit,
        device=args.device,
        random_state=args.seed,
        out=args.out,
        config_dir=args.config_dir,
        mlflow=args.mlflow,
        **table_arguments(args),
    )
    return 0


def _params(items: list[str]) -> dict[str, Any]:
    """Each value of ``--set`` is read as YAML."""
    pairs(items, "--set")
    try:
        params: Any = OmegaConf.to_container(OmegaConf.from_dotlist(items))
    except Exception as error:  # from the YAML parser or from OmegaConf's
        raise InputError(f"--set takes values such as 3, 0.1 or [64,32]: {error}") from None
    return params
