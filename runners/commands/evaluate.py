"""``evaluate``: a saved model on new labelled rows."""

from argparse import Namespace
from pathlib import Path

from ...deploy.predictor import Predictor
from ..analysis import evaluation
from ..data.new_rows import opened_for, with_names
from ..data.own import data_rows
from ..files.outputs import EVALUATION
from ..reporting.evaluation import terminal_text, write_files
from .flags import read_options, report_folder


def evaluate(args: Namespace) -> int:
    predictor = Predictor.load(args.model)
    folder = report_folder(args, EVALUATION, "evaluated")
    folder.check(["report.html", "scores.csv"])
    with opened_for(predictor, args.file, read_options(args)) as file:
        raw = with_names(predictor, data_rows(file))
    for note in file.notes:
        print(note)
    found = evaluation.evaluate(
        predictor, raw, file.reading, target=args.target, by=args.by, metric=args.metric
    )
    page = write_files(found, f"{args.model.name} on {Path(args.file).name}", folder)
    print(terminal_text(found, page))
    return 0
