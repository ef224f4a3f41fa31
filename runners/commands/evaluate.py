"""``evaluate``: a saved model on new labelled rows."""

from argparse import Namespace
from pathlib import Path

from ...deploy.predictor import Predictor
from ..analysis import evaluation
from ..data.own import data_rows, opened
from ..files.outputs import EVALUATION
from ..reporting.evaluation import write
from .flags import read_options, report_folder
from .predict import with_names


def evaluate(args: Namespace) -> int:
    predictor = Predictor.load(args.model)
    folder = report_folder(args, EVALUATION, "evaluated")
    folder.check(["report.html", "scores.csv"])
    with opened(args.file, read_options(args), list(predictor.schema.used)) as file:
        raw = with_names(predictor, data_rows(file))
    for note in file.notes:
        print(note)
    found = evaluation.evaluate(predictor, raw, file.reading, args.target, args.by, args.metric)
    print(write(found, f"{args.model.name} on {Path(args.file).name}", folder))
    return 0
