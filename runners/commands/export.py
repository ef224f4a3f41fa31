"""``export``: write a saved model as ONNX."""

from argparse import Namespace
from pathlib import Path

from ... import output
from ...deploy.exporting import EXPORTED_MODEL, export_onnx
from ...deploy.predictor import Predictor
from ..api.fit_summary import privacy_lines


def export(args: Namespace) -> int:
    out = args.out or args.model.with_suffix(".onnx")
    predictor = export_file(args.model, out=out)
    print(f"Wrote {out}. Its inputs are described in docs/model-files.md.")
    for line in privacy_lines(predictor):
        print(line)
    return 0


def export_file(model_file: Path, *, out: Path) -> Predictor:
    """Write the saved model as ONNX, and return it."""
    output.File(out, EXPORTED_MODEL, inputs=[model_file]).check()
    predictor = Predictor.load(model_file)
    export_onnx(predictor, out)
    return predictor
