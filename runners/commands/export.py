"""``export``: write a saved model as ONNX."""

from argparse import Namespace

from ...deploy.exporting import export_onnx
from ...deploy.predictor import Predictor
from .flags import require_writable
from .privacy import privacy


def export(args: Namespace) -> int:
    out = args.out or args.model.with_suffix(".onnx")
    require_writable(out, args.model)
    export_onnx(predictor := Predictor.load(args.model), out)
    print(f"Wrote {out}. Its inputs are described in docs/estimators.md.")
    for line in privacy(predictor):
        print(line)
    return 0
