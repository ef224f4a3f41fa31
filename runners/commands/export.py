"""``export``: write a saved model as ONNX."""

from argparse import Namespace

from ... import output
from ...deploy.exporting import EXPORTED_MODEL, export_onnx
from ...deploy.predictor import Predictor
from .privacy import privacy


def export(args: Namespace) -> int:
    out = args.out or args.model.with_suffix(".onnx")
    output.File(out, EXPORTED_MODEL, inputs=[args.model]).check()
    export_onnx(predictor := Predictor.load(args.model), out)
    print(f"Wrote {out}. Its inputs are described in docs/estimators.md.")
    for line in privacy(predictor):
        print(line)
    return 0
