"""The commands and their flags. Importing this loads no library, so that --help is quick."""

import argparse
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .. import __version__

_PROTOCOLS = ["default", "bagged", "tuned"]
_OVERRIDES = "Hydra overrides, such as dataset=adult model=xgboost seeds=3; see docs/running.md"
_CONFIG_DIR = "a folder with your own dataset/, model/ or experiment/ YAML files"
_DEVICE = "for the networks: cpu (default), cuda or cuda:N"
_RENAMED_TARGET = "if it has another name than in training"


def _group(parser: ArgumentParser, title: str) -> Callable[..., argparse.Action]:
    """The function that adds a flag under this heading of the help."""
    return parser.add_argument_group(title).add_argument


def _add_file_flags(parser: ArgumentParser) -> None:
    add = _group(parser, "how to read the file (worked out from it by default)")
    add("--encoding", help="such as cp1252; the default is UTF-8, or what a byte-order mark says")
    add("--separator", help="between cells, such as ';' or tab")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")
    add("--skip-rows", type=int, metavar="N", help="lines above the header")
    add("--sheet", help="of a workbook")
    add("--member", metavar="NAME", help="the table in a zip that holds several")
    add("--date-order", choices=["dmy", "mdy", "ymd"], help="how to read 01/02/2024")
    add("--missing", action="append", default=[], metavar="TEXT", help="also means missing")
    add(
        "--unreadable-as-missing",
        action="store_true",
        help="treat a cell such as '>120' among numbers or dates as missing, and do not stop",
    )


def _add_table_and_target(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("file", help="CSV, TSV (also compressed), Parquet, a workbook, ARFF, or openml:<id>")
    add("--target", required=True, metavar="COLUMN", help="its name, its number, or 'last'")


def _add_row_flags(parser: ArgumentParser) -> None:
    add = _group(parser, "the rows and columns")
    add("--weight-column", metavar="COLUMN", help="how much each row counts, in fits and scores")
    add(
        "--split",
        choices=["random", "stratified", "group", "time"],
        help="how new rows will differ: not at all, by being other groups, or by being later",
    )
    add(
        "--split-column",
        action="append",
        metavar="COLUMN",
        help="the groups or the times; repeat it if several columns make the groups together",
    )
    add("--task", choices=["classification", "regression"], help="default: as the target shows")
    add(
        "--type",
        action="append",
        default=[],
        metavar="COLUMN=TYPE",
        dest="types",
        help="number, category, boolean, date, time, duration, text, private or ignore; may be "
        "repeated",
    )
    add("--keep-case", action="store_true", help="keep AA and aa apart, as labels or categories")


def _compare(parser: ArgumentParser) -> None:
    _add_table_and_target(parser)
    add = parser.add_argument
    add("--models", metavar="A,B", help="default: the recipe, the paper's model and fast rivals")
    add(
        "--metric",
        help="to rank, stop and train by, e.g. mae or pinball_0.9 (default: log_loss, or rmse)",
    )
    _add_row_flags(parser)

    add = _group(parser, "testing")
    add("--folds", type=int, help="of cross-validation, or of a backtest by time (default: 5)")
    add("--repeats", type=int, help="of cross-validation (default: 3 to 1, by the rows)")
    add("--seeds", help="in place of folds, so many hold-outs; or a list such as [100,101]")
    add("--test-size", type=float, help="the share of rows in a hold-out (default: 0.2)")
    add("--margin", type=float, default=0.02, help="of the best's error, to be as good (0.02)")

    add = _group(parser, "training")
    add(
        "--protocol",
        choices=_PROTOCOLS,
        help="one fit; a bag of 8, each stopped early; or the best of many bags (default: bags, "
        "without their blend)",
    )
    add("--tune", type=int, default=0, metavar="N", help="settings to try for each model")
    add("--stop-on", metavar="METRIC", help="for early stopping and tuning, if not --metric")
    add("--time-limit", type=float, metavar="SECONDS", help="of the processor, for each trial")
    add("--device", default="cpu", help=_DEVICE)
    add("--workers", type=int, help="how many trials run at once (default: one for each core)")
    add("--config-dir", type=Path, help=_CONFIG_DIR)

    add = _group(parser, "output")
    add("--name", help="of the experiment and its folder (default: compare-<file>)")
    add("--no-mlflow", action="store_true", help="do not log the results to MLflow")
    _add_file_flags(parser)


def _fit(parser: ArgumentParser) -> None:
    _add_table_and_target(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="MODEL", help="the file to write, such as m.tts")
    add(
        "--model",
        metavar="NAME",
        help="any of compare's models; or best or blend, from a comparison (default: the recipe)",
    )
    add("--models", metavar="A,B", help="those that best or blend choose from")
    add(
        "--metric",
        help="to choose, stop and train by, e.g. mae or pinball_0.9 (default: log_loss, or rmse)",
    )
    add("--mlflow", action="store_true", help="also log it, ready for `mlflow models serve`")
    _add_row_flags(parser)

    add = _group(parser, "two classes")
    add(
        "--threshold",
        metavar="GOAL",
        help="where to divide them: f1, accuracy, balanced_accuracy, precision=0.9, recall=0.8, "
        "false_alarm=1,miss=10, or a probability such as 0.3",
    )
    add("--positive", metavar="CLASS", help="the class that is looked for (default: the rarer)")

    add = _group(parser, "the recipe (without --model)")
    add("--recipe", metavar="NAME", help="compact (default), memory, plus or paper")
    add("--paper", action="store_const", const="paper", dest="recipe", help="--recipe paper")
    add("--test-size", type=float, help="the share of rows that each member holds out")

    add = _group(parser, "training")
    add("--set", action="append", default=[], metavar="NAME=VALUE", help="an estimator parameter")
    add("--protocol", choices=_PROTOCOLS, help="default: the finished comparison's, or else bagged")
    add("--tune", type=int, default=0, metavar="N", help="settings to try")
    add("--time-limit", type=float, metavar="SECONDS", help="for all of the training")
    add("--device", default="cpu", help=_DEVICE)
    add("--seed", type=int, default=0, help="of the training and its folds (default: 0)")
    add("--config-dir", type=Path, help=_CONFIG_DIR)
    _add_file_flags(parser)


def _add_saved_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a file that `fit` wrote")


def _evaluate(parser: ArgumentParser) -> None:
    _add_saved_model(parser)
    add = parser.add_argument
    add("file", help="new rows, with their target")
    add("--target", metavar="COLUMN", help=_RENAMED_TARGET)
    add("--by", metavar="COLUMN", help="also score each value, range or period of this column")
    add("--metric", help="the score to lead with (default: as in training)")
    add("--weight-column", metavar="COLUMN", help="default: as in training, if the file has it")
    add("--group-column", metavar="COLUMN", help="rows that belong together, such as a customer's")
    add("--out", type=Path, metavar="FOLDER", help="default: <model>-evaluated")
    _add_file_flags(parser)


def _predict(parser: ArgumentParser) -> None:
    _add_saved_model(parser)
    add = parser.add_argument
    add("file", help="the rows to predict")
    add("--out", type=Path, required=True, metavar="FILE", help=".csv, .tsv or .parquet")
    add("--id", metavar="COLUMN", help="carry this column through")
    add("--interval", type=float, metavar="LEVEL", help="such as 0.9: add lower and upper")
    add("--reasons", type=int, default=0, metavar="N", help="add each row's N strongest columns")
    _add_file_flags(parser)


def _explain(parser: ArgumentParser) -> None:
    _add_saved_model(parser)
    add = parser.add_argument
    add("file", nargs="?", help="rows for attention and, with the target, permutation importance")
    add("--target", metavar="COLUMN", help=_RENAMED_TARGET)
    add("--out", type=Path, metavar="FOLDER", help="default: <model>-explained")
    _add_file_flags(parser)


def _export(parser: ArgumentParser) -> None:
    _add_saved_model(parser)
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: <model>.onnx")


def _reproduce(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("experiment", help="the name of a file in conf/experiment/, such as table2")
    add("overrides", nargs="*", help=_OVERRIDES)
    add("--config-dir", "-cd", type=Path, help=_CONFIG_DIR)


def _run(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("overrides", nargs="*", help=_OVERRIDES)
    add("--multirun", "-m", action="store_true", help="sweep over comma-separated values")
    add("--config-dir", "-cd", type=Path, help=_CONFIG_DIR)

    add = _group(parser, "looking at the config")
    add("--cfg", "-c", choices=["job", "hydra", "all"], help="print the config and stop")
    add("--resolve", action="store_true", help="with --cfg: resolve interpolations")
    add("--package", "-p", help="with --cfg: print only this part")
    add("--info", "-i", nargs="?", const="all", help="print Hydra's information and stop")
    add("--hydra-help", action="store_true", help="print Hydra's help and stop")


def _rank(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", help="the name of its YAML file")
    add("overrides", nargs="*", help="such as protocol=default, or datasets=[tabarena:anneal]")
    add("--config-dir", "-cd", type=Path, help=_CONFIG_DIR)
    add("--reference", type=Path, help="an arena's folder, whose models are listed too")


def _add_experiments(parser: ArgumentParser) -> None:
    parser.add_argument("experiments", nargs="*", help="their names (default: all of them)")


def _report(parser: ArgumentParser) -> None:
    _add_experiments(parser)
    add = parser.add_argument
    add("--all", action="store_true", help="one report of every record in the output folder")
    add("--join", metavar="NAME", help="combine the experiments into one with this name")
    add("--against", metavar="MODEL", help="the model that the others are compared with")
    add("--blend", nargs="?", const="", metavar="A,B", help="add a blend of these models, or all")
    add(
        "--reference",
        type=Path,
        nargs="?",
        const=Path("results/reference"),
        help="say how the run differs from the reference (default: results/reference)",
    )


def _ui(parser: ArgumentParser) -> None:
    _add_experiments(parser)
    parser.add_argument("--port", type=int, default=5000, help="default: 5000")


def _verify(parser: ArgumentParser) -> None:
    _add_experiments(parser)
    parser.add_argument(
        "--retrain", type=int, default=0, metavar="N", help="also retrain N trials and compare"
    )


@dataclass(frozen=True)
class Command:
    """The function ``name`` in ``commands/<module>.py`` runs it."""

    name: str
    summary: str
    add_flags: Callable[[ArgumentParser], None]
    module: str = ""  # if it is not named after the command


GROUPS = {
    "your own table": [
        Command("compare", "benchmark the models on your table", _compare),
        Command("fit", "train on a table and save the model", _fit),
        Command("evaluate", "score a saved model on new labelled rows", _evaluate),
        Command("predict", "predict a table's rows with a saved model", _predict),
    ],
    "the paper, and other benchmarks": [
        Command("reproduce", "run an experiment, such as table2", _reproduce, module="run"),
        Command("run", "run one cell, or with -m a sweep", _run),
        Command("rank", "place a model among TabArena's methods", _rank, module="run"),
        Command("ui", "open the results in MLflow", _ui),
    ],
    "more with a saved model": [
        Command("explain", "plot embeddings; given a table, what matters in it", _explain),
        Command("export", "write a saved model as ONNX", _export),
    ],
    "upkeep of stored results": [
        Command("status", "list finished, failed, stale and missing trials", _add_experiments),
        Command("report", "rebuild tables and reports from records", _report),
        Command("sync", "fill or repair the MLflow store from records", _add_experiments),
        Command("verify", "recompute metrics and check fingerprints", _verify),
    ],
}


def _overview() -> str:
    lines = ["Reproduce TabTranSELU (Mao 2024), and try it on your own table."]
    for title, commands in GROUPS.items():
        lines += ["", f"{title}:"]
        lines += [f"  {command.name:<11}{command.summary}" for command in commands]
    return "\n".join(lines)


def parsers() -> tuple[ArgumentParser, dict[str, ArgumentParser]]:
    """The program's parser, and that of each command by its name."""
    top = ArgumentParser(
        prog="tabtranselu",
        usage="tabtranselu COMMAND [options]",
        description=_overview(),
        epilog="For a command's options: tabtranselu COMMAND --help",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    top.add_argument("--version", action="version", version=__version__)
    subparsers = top.add_subparsers(
        prog="tabtranselu", dest="command", required=True, metavar="COMMAND", help=argparse.SUPPRESS
    )
    for commands in GROUPS.values():
        for command in commands:
            parser = subparsers.add_parser(command.name, description=command.summary)
            parser.set_defaults(command=command.name, module=command.module or command.name)
            command.add_flags(parser)
    return top, subparsers.choices


def parse(words: list[str]) -> argparse.Namespace:
    top, by_command = parsers()
    if words and words[0] in by_command:  # flags may stand between overrides
        return by_command[words[0]].parse_intermixed_args(words[1:])
    return top.parse_args(words or ["--help"])
