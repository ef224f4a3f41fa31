"""Turn the flags that describe a user's files into typed values."""

from argparse import Namespace
from pathlib import Path

from ... import output
from ...errors import InputError
from ..data.specs import DatasetSpec, SplitSpec
from ..files.options import ReadOptions
from ..spec import parse


def pairs(items: list[str], flag: str) -> dict[str, str]:
    for item in items:
        if "=" not in item:
            raise InputError(f"{flag} takes NAME=VALUE; got {item!r}.")
    return dict(item.rsplit("=", 1) for item in items)


def read_options(args: Namespace) -> ReadOptions:
    values = {
        name: getattr(args, name)
        for name in ReadOptions.model_fields
        if name != "types" and name in args
    }
    return parse(ReadOptions, values | {"types": pairs(getattr(args, "types", []), "--type")}, "")


def dataset_spec(args: Namespace) -> DatasetSpec:
    is_openml = args.file.startswith("openml:")
    return DatasetSpec(
        name=args.file.replace(":", "-") if is_openml else Path(args.file).stem[:80],
        path=args.file if is_openml else str(Path(args.file).resolve()),
        target=args.target,
        task=args.task,
        read=read_options(args),
    )


def split_spec(args: Namespace) -> SplitSpec:
    size = {} if args.test_size is None else {"test_size": args.test_size}
    return parse(SplitSpec, {"kind": args.split, "column": args.split_column} | size, "--split")


def report_folder(args: Namespace, kind: output.Kind, suffix: str) -> output.Folder:
    """`--out`, or a folder beside the model that also keeps its reports on other files."""
    inputs = [path for path in (args.model, args.file) if path]
    if args.out:
        folder = output.Folder(args.out, kind, inputs)
    else:
        path = args.model.with_name(f"{args.model.stem}-{suffix}")
        source = f"{Path(args.file).resolve()} {args.sheet} {args.member}" if args.file else ""
        folder = output.Folder(path, kind, inputs, source)
    folder.check()
    return folder


def table_flags(args: Namespace) -> list[str]:
    """All that was said of the file, in words that `compare` and `fit` both take."""
    options = {name: getattr(args, name) for name in ("target", "task", *ReadOptions.model_fields)}
    options["type"] = options.pop("types")
    options |= (
        {"split": args.split, "split_column": args.split_column} if args.split != "random" else {}
    )
    words = [f"./{args.file}" if args.file.startswith("-") else args.file]
    for name, given in options.items():
        flag = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list) else [given]:
            if isinstance(value, bool):
                words += [flag] if value else ["--no-header"] * (name == "header")
            elif value is not None:
                words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return words
