"""``tabtranselu evaluate``."""

from argparse import Namespace

from ..api import evaluating
from .flags import file_options


def evaluate(args: Namespace) -> int:
    evaluation = evaluating.evaluate(
        args.model,
        args.file,
        args.target,
        by=args.by,
        metric=args.metric,
        weight_column=args.weight_column,
        group_column=args.group_column,
        out=args.out or True,
        **file_options(args),
    )
    print(evaluation)
    return 0
