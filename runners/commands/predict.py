"""``tabtranselu predict``."""

from argparse import Namespace

from ..api.predicting import Extras, predict_file
from .flags import read_options


def predict(args: Namespace) -> int:
    written = predict_file(
        args.model,
        args.file,
        out=args.out,
        options=read_options(args),
        extras=Extras(id_column=args.id, interval=args.interval, reasons=args.reasons),
    )
    for line in written.remarks:
        print(line)
    print(f"Wrote {written.row_count:,} predictions to {args.out}")
    return 0
