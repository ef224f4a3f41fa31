"""Write docs/python.md from the docstrings: python scripts/interface.py"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tabtranselu
from tabtranselu.inspect import attention, embeddings, importance, learning
from tabtranselu.manual import REFERENCE
from tabtranselu.runners.commands.notebook import Comparison, Evaluation
from tabtranselu.runners.tracking.serving import log_model

PAGE = Path(__file__).resolve().parents[1] / "docs" / "python.md"
_OPENING = """# Python reference

Look up a function, a class or a parameter. For examples, see [the estimators](estimators.md) and
[the path from a comparison](deploying.md#in-python). This page is made from the docstrings.
"""
_FITTING = ["from_recipe", "paper", "fit", "predict"]
# Each class with its public methods, and each function.
_SECTIONS: dict[str, dict[Any, list[str]]] = {
    "Estimators": {
        tabtranselu.TabTranSELUClassifier: [*_FITTING, "predict_proba", "encode"],
        tabtranselu.TabTranSELURegressor: ["predict"],
        tabtranselu.Validation: ["random", "stratified", "by_group", "forward", "explicit"],
        tabtranselu.Schema: ["infer", "apply"],
    },
    "Comparing and evaluating": {
        tabtranselu.compare: [],
        Comparison: ["fit"],
        tabtranselu.evaluate: [],
        Evaluation: [],
    },
    "Keeping a model": {
        tabtranselu.Predictor: ["load", "save", "predict", "encode"],
        tabtranselu.save_model: [],
        tabtranselu.load_model: [],
        tabtranselu.export_onnx: [],
        log_model: [],
    },
    "Looking inside": {
        embeddings.column_embeddings: [],
        embeddings.category_embeddings: [],
        embeddings.nearest: [],
        embeddings.project: [],
        importance.permutation_importance: [],
        learning.learning_curve: [],
        attention.attention: [],
    },
    "Errors and warnings": {
        tabtranselu.InputError: [],
        tabtranselu.DivergenceError: [],
        tabtranselu.TableWarning: [],
    },
}


def _markdown(docstring: str) -> str:
    """From NumPy's style: a section's entries become a list, and its examples a block."""
    text = docstring.replace("``", "`")
    text = re.sub(r"(?m)^(\w+)\n-+$", r"**\1**\n", text)
    text = re.sub(
        r"(?m)^([\w, ]+?)(?: : (.+))?\n((?: {4}.+\n?)+)",
        lambda m: f"- `{m[1]}`{f' ({m[2]})' * bool(m[2])}: {' '.join(m[3].split())}\n",
        text,
    )
    return re.sub(r"(?m)^>>>.*(?:\n.+)*", r"```pycon\n\g<0>\n```", text).strip()


def _call(name: str, function: Any) -> str:
    signature = inspect.signature(function)
    plain = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    shown = inspect.Signature([p for p in plain if p.name != "self"])
    return textwrap.fill(f"{name}{shown}", 100, initial_indent=" " * 4, subsequent_indent=" " * 8)


def _entry(thing: Any, methods: list[str]) -> Iterator[str]:
    name, text = thing.__name__, inspect.cleandoc(thing.__doc__.replace(REFERENCE, "\n"))
    exported = getattr(tabtranselu, name, None) is thing
    yield f"### {name}"
    if inspect.isfunction(thing):
        yield _call(f"{'tabtranselu' if exported else thing.__module__}.{name}", thing)
    yield _markdown(text)
    for method in methods:
        yield f"#### {name}.{method}"
        yield _call(method, own := getattr(thing, method))
        yield _markdown(inspect.getdoc(own) or "")


def page() -> str:
    parts = [_OPENING.strip()]
    for title, things in _SECTIONS.items():
        parts.append(f"## {title}")
        parts += [part for thing in things.items() for part in _entry(*thing)]
    parts += ["## Parameters of both estimators", _markdown(inspect.cleandoc(REFERENCE))]
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join(parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
