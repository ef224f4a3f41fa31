"""Turn the flags that describe a user's file into typed options."""

from argparse import Namespace

from ...errors import InputError
from ..files.options import ReadOptions
from ..spec import parse


def pairs(items: list[str], flag: str) -> dict[str, str]:
    for item in items:
        if "=" not in item:
            raise InputError(f"{flag} takes NAME=VALUE; got {item!r}.")
    return dict(item.rsplit("=", 1) for item in items)


def read_options(args: Namespace) -> ReadOptions:
    values = {name: getattr(args, name) for name in ReadOptions.model_fields if name != "types"}
    return parse(ReadOptions, values | {"types": pairs(getattr(args, "types", []), "--type")}, "")
