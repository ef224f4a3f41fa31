"""The command line. It imports a command's libraries only once that command is chosen."""

import argparse
import atexit
import gc
import importlib
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import InputError
from ..quoting import shell_command
from . import interrupts, terminal

_TRIALS_USE_ONE_THREAD = ("run", "reproduce", "rank", "compare", "verify")


def _file_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group(
        "how to read the file (worked out from it by default)"
    ).add_argument
    add("--encoding", help="such as cp1252; the default is UTF-8, or what a byte-order mark says")
    add("--separator", help="between cells, such as ';' or tab")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")
    add("--skip-rows", type=int, metavar="N", help="lines above the header")
    add("--sheet", help="of a workbook")
    add("--member", metavar="NAME", help="the table in a zip that holds several")
    add("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read 01/02/2024")
    add("--missing", action="append", default=[], metavar="TEXT", help="also means missing")
    unreadable = "treat a cell such as '>120' among numbers or dates as missing, and do not stop"
    add("--unreadable-as-missing", action="store_true", help=unreadable)


def _table_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", help="CSV, TSV (also compressed), Parquet, a workbook, ARFF, or openml:<id>")
    add("--target", required=True, metavar="COLUMN", help="its name, its number, or 'last'")
    add("--task", choices=["classification", "regression"])
    kinds = (
        "number, category, boolean, date, time, duration, text, private or ignore; may be repeated"
    )
    add("--type", action="append", default=[], metavar="COLUMN=TYPE", dest="types", help=kinds)
    add(
        "--keep-case", action="store_true", help="keep AA, Aa and aa apart, as labels or categories"
    )
    how = "how new rows will differ: not at all, by being other groups, or by being later"
    add("--split", choices=["random", "stratified", "group", "time"], default="random", help=how)
    add("--split-column", metavar="COLUMN", help="the groups or the times")
    _file_options(parser)


def parser() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    top = argparse.ArgumentParser(
        prog="tabtranselu",
        description="Reproduce TabTranSELU (Mao 2024), and try it on your own table.",
    )
    top.add_argument("--version", action="version", version=__version__)
    commands = top.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, text: str, experiments: bool = False, module: str = "") -> Any:
        sub = commands.add_parser(name, help=text, description=text)
        sub.set_defaults(module=module or name, command=name)
        if experiments:
            sub.add_argument("experiments", nargs="*", help="all of them by default")
        return sub

    overrides = "Hydra overrides, such as dataset=adult model=xgboost seeds=3; see docs/running.md"
    own = "a folder with your own dataset/, model/ or experiment/ YAML files"
    add = command("reproduce", "run an experiment, such as table2", module="run").add_argument
    add("experiment")
    add("overrides", nargs="*", help=overrides)
    add("--config-dir", "-cd", type=Path, help=own)

    add = command("run", "run one cell, or with -m a sweep").add_argument
    add("overrides", nargs="*", help=overrides)
    add("--multirun", "-m", action="store_true", help="sweep over comma-separated values")
    add("--config-dir", "-cd", type=Path, help=own)
    add("--cfg", "-c", choices=["job", "hydra", "all"], help="print the config and stop")
    add("--resolve", action="store_true", help="with --cfg: resolve interpolations")
    add("--package", "-p", help="with --cfg: print only this part")
    add("--info", "-i", nargs="?", const="all", help="print Hydra's information and stop")
    add("--hydra-help", action="store_true", help="print Hydra's help and stop")

    sub = command("compare", "benchmark the models on your table")
    _table_options(sub)
    add = sub.add_argument
    add("--models", metavar="A,B", help="default: the recipe, the paper's model and fast rivals")
    how = "one fit (default); a bag of 8, each stopped early; or the best of many bags"
    add("--protocol", choices=["default", "bagged", "tuned"], default="default", help=how)
    add("--time-limit", type=float, metavar="SECONDS", help="of the processor, for each trial")
    add("--folds", type=int, help="of cross-validation, or of a backtest by time (default: 5)")
    add("--repeats", type=int, help="of cross-validation (default: 3 to 1, by the rows)")
    add("--seeds", help="in place of folds, so many hold-outs; or a list such as [100,101]")
    add("--metric", default="log_loss", help="to rank and stop by (default: log_loss, or rmse)")
    add("--stop-on", metavar="METRIC", help="for early stopping and tuning, if not --metric")
    add("--test-size", type=float, help="the share of rows in a hold-out (default: 0.2)")
    add("--margin", type=float, default=0.02, help="of the best's error, to be as good (0.02)")
    add("--device", default="cpu", help="for the networks: cpu (default), cuda, cuda:N or auto")
    add("--tune", type=int, default=0, metavar="N", help="settings to try for each model")
    add("--name", help="of the experiment and its folder (default: compare-<file>)")
    add("--workers", type=int)
    add("--no-mlflow", action="store_true")
    add("--config-dir", type=Path, help=own)

    add = command("rank", "rate a model against the arena's reference", module="run").add_argument
    add("model", help="the name of its YAML file")
    add("overrides", nargs="*", help="such as protocol=default, or datasets=[credit_g,abalone]")
    add("--config-dir", "-cd", type=Path, help=own)
    add("--reference", type=Path, help="an arena's folder (default: results/reference/arena)")

    sub = command("fit", "train on a table and save the model")
    _table_options(sub)
    add = sub.add_argument
    add("--out", type=Path, required=True, metavar="MODEL")
    which = "any of compare's models; or best or blend, from a comparison (default: the recipe)"
    add("--model", metavar="NAME", help=which)
    add("--models", metavar="A,B", help="those that best or blend choose from")
    how = "with --model (default: the finished comparison's, or else bagged)"
    add("--protocol", choices=["default", "bagged", "tuned"], help=how)
    add("--tune", type=int, default=0, metavar="N", help="settings to try")
    add("--time-limit", type=float, metavar="SECONDS", help="for all of the training")
    add("--metric", help="to choose and stop by (default: log_loss, or rmse)")
    goals = "f1, accuracy, balanced_accuracy, precision=0.9, recall=0.8, false_alarm=1,miss=10, 0.3"
    add("--threshold", metavar="GOAL", help=f"where to divide two classes: {goals}")
    add("--positive", metavar="CLASS", help="the class that is looked for (default: the rarer)")
    add("--config-dir", type=Path, help=own)
    add(
        "--recipe", metavar="NAME", help="without --model: compact (default), memory, plus or paper"
    )
    add("--paper", action="store_true", help="the published model: short for --recipe paper")
    add("--test-size", type=float, help="the share of rows that each member holds out")
    add("--device", default="auto", help="cpu, cuda, cuda:N, or auto (default) for a GPU if any")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="an estimator parameter")
    add("--seed", type=int, default=0)
    add("--mlflow", action="store_true", help="also log it, ready for `mlflow models serve`")

    sub = command("predict", "predict a table's rows with a saved model")
    add = sub.add_argument
    add("model", type=Path)
    add("file")
    add("--out", type=Path, required=True, metavar="FILE", help=".csv, .tsv or .parquet")
    add("--id", metavar="COLUMN", help="carry this column through")
    add("--interval", type=float, metavar="LEVEL", help="such as 0.9: add lower and upper")
    add("--reasons", type=int, default=0, metavar="N", help="add each row's N strongest columns")
    _file_options(sub)

    sub = command("evaluate", "score a saved model on new labelled rows")
    add = sub.add_argument
    add("model", type=Path)
    add("file")
    add("--target", metavar="COLUMN", help="if it has another name than in training")
    add("--by", metavar="COLUMN", help="also score each value, range or period of this column")
    add("--metric", help="the score to lead with (default: as in training)")
    add("--out", type=Path, metavar="FOLDER", help="default: <model>-evaluated")
    _file_options(sub)

    sub = command("explain", "plot embeddings; given a table, what matters in it")
    add = sub.add_argument
    add("model", type=Path)
    add("file", nargs="?", help="rows for attention and, with the target, permutation importance")
    add("--target", metavar="COLUMN", help="if it has another name than in training")
    add("--out", type=Path, metavar="FOLDER", help="default: <model>-explained")
    _file_options(sub)

    add = command("export", "write a saved model as ONNX").add_argument
    add("model", type=Path)
    add("--out", type=Path, metavar="FILE", help="default: <model>.onnx")

    add = command("report", "rebuild tables and reports from records", True).add_argument
    add("--all", action="store_true", help="one report of every record in the output folder")
    add("--against", metavar="MODEL", help="the model that the others are compared with")
    add(
        "--blend", nargs="?", const="", metavar="A,B", help="add a blend of these models, or of all"
    )
    compared = "say how the run differs from the reference (default: results/reference)"
    add("--reference", type=Path, nargs="?", const=Path("results/reference"), help=compared)
    add = command("ui", "open the results in MLflow", True).add_argument
    add("--port", type=int, default=5000)
    command("sync", "fill or repair the MLflow store from records", True)
    command("status", "list finished, failed, stale and missing trials", True)
    add = command("verify", "recompute metrics and check fingerprints", True).add_argument
    add("--retrain", type=int, default=0, metavar="N", help="also retrain N trials and compare")
    return top, commands.choices


def _show_warning(message: Warning | str, *place: Any, **more: Any) -> None:
    print(f"Warning: {message}", file=sys.stderr)


def _parse(words: list[str]) -> argparse.Namespace:
    top, commands = parser()
    if words and words[0] in commands:  # flags may stand between overrides
        args = commands[words[0]].parse_intermixed_args(words[1:])
    else:
        args = top.parse_args(words or ["--help"])
    args.command_line = shell_command(["tabtranselu", *words])
    return args


def _run(args: argparse.Namespace) -> int:
    """The command's exit status. What a user can mend is a message, not a traceback."""
    try:
        module = importlib.import_module(f".commands.{args.module}", __package__)
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            return getattr(module, args.command)(args)
    except InputError as error:
        print(f"Error: {error!s:.4000}", file=sys.stderr)
        return 2
    except OSError as error:
        place = f": {error.filename}" if error.filename else ""
        advice = "Check the path, its permissions and the free space"
        print(f"Error: {error.strerror or error}{place}. {advice}.", file=sys.stderr)
        return 2
    except MemoryError:
        print("Error: Out of memory. Use fewer rows, or a smaller model.", file=sys.stderr)
        return 2
    except KeyboardInterrupt as interrupt:
        message = "\nStopped."
        if args.module in ("run", "compare"):
            message += " Finished trials are kept; the same command carries on."
        with suppress(OSError):  # after a hang-up there is no terminal
            print(message, file=sys.stderr)
        return 128 + (interrupt.args[0] if interrupt.args else signal.SIGINT)


def main(argv: Sequence[str] | None = None) -> int:
    with terminal.filtered(), interrupts.raising():
        args = _parse(list(sys.argv[1:] if argv is None else argv))
        if args.command in _TRIALS_USE_ONE_THREAD:  # so results do not depend on the workers
            for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
                os.environ[name] = "1"
        # Searching the libraries' objects for garbage is a fifth of the start, and most of the
        # exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        return _run(args)
