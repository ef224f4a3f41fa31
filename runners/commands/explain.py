"""``tabtranselu explain``."""

from argparse import Namespace

from ..api.explaining import explain_model
from ..api.report_folders import report_folder
from ..files.outputs import EXPLANATION
from .flags import read_options

_SHOWN_COLUMNS = 10


def explain(args: Namespace) -> int:
    options = read_options(args)
    folder = report_folder(
        args.model, args.file, options, kind=EXPLANATION, suffix="explained", out=args.out
    )
    explanation = explain_model(
        args.model, args.file, folder=folder, options=options, target=args.target
    )
    for line in explanation.remarks:
        print(line)
    if explanation.importance is not None:
        print(f"Permutation importance on {explanation.row_count:,} rows:")
        print(explanation.importance.head(_SHOWN_COLUMNS))
        column_count = len(explanation.importance)
        if column_count > _SHOWN_COLUMNS:
            print(
                f"These are the top {_SHOWN_COLUMNS} of {column_count} columns. "
                "All are in importance.csv."
            )
    print(f"Wrote the figures and their numbers to {folder.path}")
    return 0
