"""The commands and their flags. Importing this loads no library, so that --help is quick."""

import argparse
from argparse import ArgumentParser
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .. import __version__

_PROTOCOLS = ["default", "bagged", "tuned"]
_PROTOCOL_MEANINGS = (
    "'default' is one fit with the model's default settings, 'bagged' the mean of 8 early-stopped "
    "fits, and 'tuned' the best of many bagged settings"
)
# As in conf/compare.yaml, which cannot be read without a library.
_DEFAULT_MODELS = (
    "tabtranselu_quartet, tabtranselu, catboost, lightgbm, xgboost_native, mlp_scaled, "
    "random_forest_scaled, linear, majority"
)
_OVERRIDES = "Hydra overrides, such as dataset=adult model=xgboost seeds=3; see docs/running.md"
_CONFIG_DIR = "a folder with your own dataset/, model/ or experiment/ YAML files"
_DEVICE = "where the neural networks train: cpu (default), cuda or cuda:N"
_RENAMED_TARGET = "the target column, if its name differs from the one in training"


def _group(parser: ArgumentParser, title: str) -> Callable[..., argparse.Action]:
    """The function that adds a flag under this heading of the help."""
    return parser.add_argument_group(title).add_argument


def _add_file_flags(parser: ArgumentParser) -> None:
    add = _group(parser, "reading the file (detected by default)")
    add(
        "--encoding",
        help="the text encoding, such as cp1252 (default: UTF-8, or what a byte-order mark says)",
    )
    add("--separator", help="the character between cells, such as ';' or tab")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row holds the column names",
    )
    add("--skip-rows", type=int, metavar="N", help="the number of lines to skip above the header")
    add("--sheet", help="the sheet to read from a workbook")
    add("--member", metavar="NAME", help="the file to read from a zip that holds several")
    add(
        "--date-order",
        choices=["dmy", "mdy", "ymd"],
        help="the order of day, month and year in dates such as 01/02/2024",
    )
    add(
        "--missing",
        action="append",
        default=[],
        metavar="TEXT",
        help="a further value to read as missing, such as -999; may be repeated",
    )
    add(
        "--unreadable-as-missing",
        action="store_true",
        help="treat a cell such as '>120' among numbers or dates as missing, and do not stop",
    )


def _add_table_and_target(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "file",
        help="the table: CSV, TSV (also compressed), Parquet, a workbook, ARFF, or openml:<id>",
    )
    add(
        "--target",
        required=True,
        metavar="COLUMN",
        help="the column to predict: its name, its number, or 'last'",
    )


def _add_row_flags(parser: ArgumentParser) -> None:
    add = _group(parser, "the rows and columns")
    add(
        "--weight-column",
        metavar="COLUMN",
        help="a column of sample weights, used in training and in all scores",
    )
    add(
        "--split",
        choices=["random", "stratified", "group", "time"],
        help="how to hold out rows: at random, at random within each class, by whole groups (such "
        "as patients), or the latest ones; group and time need --split-column",
    )
    add(
        "--split-column",
        action="append",
        metavar="COLUMN",
        help="the column of groups or times for --split; repeat it if several columns together "
        "identify a group",
    )
    add(
        "--task",
        choices=["classification", "regression"],
        help="the kind of problem (default: inferred from the target's values)",
    )
    add(
        "--type",
        action="append",
        default=[],
        metavar="COLUMN=TYPE",
        dest="types",
        help="set a column's type to number, category, boolean, date, time, duration, text, "
        "private (a category stored as hashes) or ignore; may be repeated",
    )
    add(
        "--keep-case",
        action="store_true",
        help="treat labels or categories that differ only in case, such as AA and aa, as different",
    )


def _compare(parser: ArgumentParser) -> None:
    _add_table_and_target(parser)
    add = parser.add_argument
    add(
        "--models",
        metavar="A,B",
        help="the models to compare, such as catboost,linear (default: those of "
        f"{_DEFAULT_MODELS} that are installed; the first is our default recipe, and the second "
        "the paper's model)",
    )
    add(
        "--metric",
        help="the metric for ranking and early stopping, such as roc_auc, mae or pinball_0.9; "
        "models that have it as a loss also train on it (default: log_loss, or rmse for "
        "regression)",
    )
    _add_row_flags(parser)

    add = _group(parser, "testing")
    add(
        "--folds",
        type=int,
        help="the number of cross-validation folds, or of backtest windows with --split time "
        "(default: 5; from 2,500 rows, bagged models are tested on 3 of the 5)",
    )
    add(
        "--repeats",
        type=int,
        help="how often to repeat the cross-validation (default: up to 3 times on a small table, "
        "and once on a large one)",
    )
    add(
        "--seeds",
        help="test on this many random train/test splits instead of folds; or give their seeds as "
        "a list, such as [100,101]",
    )
    add(
        "--test-size",
        type=float,
        help="the share of test rows in a random train/test split (default: 0.2)",
    )
    add(
        "--margin",
        type=float,
        default=0.02,
        help="call a model 'as good' if its error is within this share of the best model's error "
        "(default: 0.02)",
    )

    add = _group(parser, "training")
    add(
        "--protocol",
        choices=_PROTOCOLS,
        help=f"how each model is trained: {_PROTOCOL_MEANINGS}. Without this flag, models are "
        "bagged, so that all are trained alike; giving bagged or tuned also adds a blend of the "
        "models",
    )
    add(
        "--tune",
        type=int,
        default=0,
        metavar="N",
        help="tune each model by trying up to N hyperparameter settings",
    )
    add(
        "--stop-on",
        metavar="METRIC",
        help="the metric for early stopping and tuning (default: --metric)",
    )
    add(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="the most processor time for each trial, which is one model on one split",
    )
    add("--device", default="cpu", help=_DEVICE)
    add("--workers", type=int, help="how many trials run at once (default: one for each core)")
    add("--config-dir", type=Path, help=_CONFIG_DIR)

    add = _group(parser, "output")
    add(
        "--name",
        help="the name of the experiment and of its output folder (default: compare-<file>)",
    )
    add("--no-mlflow", action="store_true", help="do not log the results to MLflow")
    _add_file_flags(parser)


def _fit(parser: ArgumentParser) -> None:
    _add_table_and_target(parser)
    add = parser.add_argument
    add(
        "--out",
        type=Path,
        required=True,
        metavar="MODEL",
        help="the model file to write, such as model.tts",
    )
    add(
        "--model",
        metavar="NAME",
        help="the model to train, such as catboost; or 'best' or 'blend', to pick or blend models "
        "by comparing them (default: TabTranSELU's default recipe)",
    )
    add(
        "--models", metavar="A,B", help="the models that --model best or --model blend chooses from"
    )
    add(
        "--metric",
        help="the metric for choosing a model and for early stopping, such as roc_auc, mae or "
        "pinball_0.9; models that have it as a loss also train on it (default: log_loss, or rmse "
        "for regression)",
    )
    add(
        "--mlflow",
        action="store_true",
        help="also log the model to MLflow, ready for `mlflow models serve`",
    )
    _add_row_flags(parser)

    add = _group(parser, "binary classification")
    add(
        "--threshold",
        metavar="GOAL",
        help="the decision threshold: a probability such as 0.3; a metric to maximise (f1, "
        "accuracy or balanced_accuracy); a level to reach (precision=0.9 or recall=0.8); or the "
        "costs of errors (false_alarm=1,miss=10)",
    )
    add("--positive", metavar="CLASS", help="the positive class (default: the rarer one)")

    add = _group(parser, "TabTranSELU's settings (without --model)")
    add(
        "--recipe",
        metavar="NAME",
        help="the recipe, which is a named set of settings: quartet (default), compact, memory, "
        "plus or paper",
    )
    add(
        "--paper",
        action="store_const",
        const="paper",
        dest="recipe",
        help="short for --recipe paper",
    )
    add(
        "--test-size",
        type=float,
        help="the share of rows that each network holds out for early stopping",
    )

    add = _group(parser, "training")
    add(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="set a parameter of the estimator, such as members=4; may be repeated",
    )
    add(
        "--protocol",
        choices=_PROTOCOLS,
        help=f"how the model is trained: {_PROTOCOL_MEANINGS}. Without this flag, --model is "
        "trained as in a finished comparison of this table, or else bagged",
    )
    add(
        "--tune",
        type=int,
        default=0,
        metavar="N",
        help="tune the model by trying up to N hyperparameter settings",
    )
    add(
        "--time-limit", type=float, metavar="SECONDS", help="the time limit for all of the training"
    )
    add("--device", default="cpu", help=_DEVICE)
    add(
        "--seed",
        type=int,
        default=0,
        help="the random seed for training and its folds (default: 0)",
    )
    add("--config-dir", type=Path, help=_CONFIG_DIR)
    _add_file_flags(parser)


def _add_saved_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a model file that `tabtranselu fit` wrote")


def _evaluate(parser: ArgumentParser) -> None:
    _add_saved_model(parser)
    add = parser.add_argument
    add("file", help="a table of new rows that includes the target column")
    add("--target", metavar="COLUMN", help=_RENAMED_TARGET)
    add(
        "--by",
        metavar="COLUMN",
        help="also give the scores for each value, range or period of this column",
    )
    add(
        "--metric",
        help="the metric that decides the verdict (default: as in training); precision or recall "
        "is quoted beside the verdict, and does not decide it",
    )
    add(
        "--weight-column",
        metavar="COLUMN",
        help="a column of sample weights (default: as in training, if the file has that column)",
    )
    add(
        "--group-column",
        metavar="COLUMN",
        help="a column that groups related rows, such as a customer id; confidence intervals then "
        "resample whole groups",
    )
    add(
        "--out",
        type=Path,
        metavar="FOLDER",
        help="the folder for the report (default: <model>-evaluated)",
    )
    _add_file_flags(parser)


def _predict(parser: ArgumentParser) -> None:
    _add_saved_model(parser)
    add = parser.add_argument
    add("file", help="a table of the rows to predict")
    add(
        "--out",
        type=Path,
        required=True,
        metavar="FILE",
        help="the file of predictions to write: .csv, .tsv or .parquet",
    )
    add("--id", metavar="COLUMN", help="copy this column of the table into the output")
    add(
        "--interval",
        type=float,
        metavar="LEVEL",
        help="for regression, add a prediction interval at this level, such as 0.9, in the "
        "columns lower and upper",
    )
    add(
        "--reasons",
        type=int,
        default=0,
        metavar="N",
        help="add the N columns that raise or lower each row's prediction most, with their values "
        "and their contributions",
    )
    _add_file_flags(parser)


def _explain(parser: ArgumentParser) -> None:
    _add_saved_model(parser)
    add = parser.add_argument
    add(
        "file",
        nargs="?",
        help="a table on which to measure attention and, if it has the target column, permutation "
        "importance",
    )
    add("--target", metavar="COLUMN", help=_RENAMED_TARGET)
    add(
        "--out",
        type=Path,
        metavar="FOLDER",
        help="the folder for the figures (default: <model>-explained)",
    )
    _add_file_flags(parser)


def _export(parser: ArgumentParser) -> None:
    _add_saved_model(parser)
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="the ONNX file to write (default: <model>.onnx)"
    )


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

    add = _group(parser, "inspecting the config")
    add("--cfg", "-c", choices=["job", "hydra", "all"], help="print the config and stop")
    add("--resolve", action="store_true", help="with --cfg: resolve interpolations")
    add("--package", "-p", help="with --cfg: print only this part")
    add("--info", "-i", nargs="?", const="all", help="print Hydra's information and stop")
    add("--hydra-help", action="store_true", help="print Hydra's help and stop")


def _rank(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "model",
        help="the model's name, which is that of its YAML file in conf/model/ or in --config-dir",
    )
    add(
        "overrides",
        nargs="*",
        help="Hydra overrides, such as protocol=default or datasets=[tabarena:anneal]",
    )
    add("--config-dir", "-cd", type=Path, help=_CONFIG_DIR)
    add(
        "--reference",
        type=Path,
        help="the output folder of an earlier TabArena run, whose models are then listed too",
    )


def _add_experiments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "experiments", nargs="*", help="the names of the experiments (default: all of them)"
    )


def _report(parser: ArgumentParser) -> None:
    _add_experiments(parser)
    add = parser.add_argument
    add(
        "--all",
        action="store_true",
        help="write one report of all the trials stored in the output folder",
    )
    add("--join", metavar="NAME", help="combine the experiments into one with this name")
    add("--against", metavar="MODEL", help="the model that the others are compared with")
    add(
        "--blend",
        nargs="?",
        const="",
        metavar="A,B",
        help="add a blend of these models, or of all models if none is named",
    )
    add(
        "--reference",
        type=Path,
        nargs="?",
        const=Path("results/reference"),
        help="compare the results with the reference results in this folder (default: "
        "results/reference)",
    )


def _ui(parser: ArgumentParser) -> None:
    _add_experiments(parser)
    parser.add_argument(
        "--port", type=int, default=5000, help="the port of the MLflow server (default: 5000)"
    )


def _verify(parser: ArgumentParser) -> None:
    _add_experiments(parser)
    parser.add_argument(
        "--retrain",
        type=int,
        default=0,
        metavar="N",
        help="also retrain N random trials, and check that their predictions are the same",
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
        Command("run", "run one model on one dataset, or a sweep with -m", _run),
        Command("rank", "rank a model among TabArena's published methods", _rank, module="run"),
        Command("ui", "open the results in MLflow", _ui),
    ],
    "more with a saved model": [
        Command(
            "explain",
            "plot a model's embeddings and, given a table, its column importance",
            _explain,
        ),
        Command("export", "write a saved model as ONNX", _export),
    ],
    "upkeep of stored results": [
        Command("status", "list finished, failed, stale and missing trials", _add_experiments),
        Command("report", "rebuild tables and reports from the stored trials", _report),
        Command("sync", "fill or repair the MLflow store from the stored trials", _add_experiments),
        Command("verify", "check the stored trials against their predictions and data", _verify),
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
