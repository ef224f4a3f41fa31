"""Turn the flags that describe a user's table into the arguments of the Python functions."""

from argparse import Namespace
from typing import Any

from ...errors import InputError
from ..api import tables
from ..files.options import ReadOptions


def pairs(items: list[str], flag: str) -> dict[str, str]:
    """The values of a flag that is given as NAME=VALUE."""
    for item in items:
        if "=" not in item:
            raise InputError(f"{flag} takes NAME=VALUE; got {item!r}.")
    return dict(item.rsplit("=", 1) for item in items)


def file_options(args: Namespace) -> tables.FileOptions:
    """What every command that reads a table may be told of its file."""
    options: Any = {name: getattr(args, name) for name in tables.FileOptions.__annotations__}
    return options


def read_options(args: Namespace) -> ReadOptions:
    return tables.read_options(file_options(args))


def table_arguments(args: Namespace) -> dict[str, Any]:
    """What ``compare`` and ``fit`` are told of a table, besides its file and its target."""
    return {
        "task": args.task,
        "weight_column": args.weight_column,
        "column_types": pairs(args.types, "--type"),
        "keep_case": args.keep_case,
        "split": args.split,
        "split_column": args.split_column,
        **file_options(args),
    }
