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
from tabtranselu.runners.api.comparing import Comparison
from tabtranselu.runners.api.evaluating import Evaluation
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
    "Comparing, fitting and evaluating": {
        tabtranselu.compare: [],
        Comparison: ["fit"],
        tabtranselu.fit: [],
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
# The parts of a docstring in NumPy's style.
_HEADING = re.compile(r"^(?P<title>\w[\w, ]*)\n-+$", re.MULTILINE)
_ENTRY = re.compile(
    r"^(?P<names>[\w, *]+?)(?: : (?P<type>.+))?\n(?P<description>(?: {4}.+\n?)+)", re.MULTILINE
)
_ENTRY_WITHOUT_DESCRIPTION = re.compile(r"^(?P<names>\w[\w, ]*) : (?P<type>.+)$", re.MULTILINE)
_EXAMPLE = re.compile(r"^>>>.*(?:\n.+)*", re.MULTILINE)


def markdown(docstring: str) -> str:
    """Convert from NumPy's style: a section's entries become a list, and an example a block."""
    text = docstring.replace("``", "`")
    text = _HEADING.sub(r"**\g<title>**\n", text)
    text = _ENTRY.sub(_list_item, text)
    text = _ENTRY_WITHOUT_DESCRIPTION.sub(r"- `\g<names>` (\g<type>)", text)
    text = _EXAMPLE.sub(r"```pycon\n\g<0>\n```", text)
    return text.strip()


def _list_item(entry: re.Match[str]) -> str:
    label = f"`{entry['names']}`"
    if entry["type"]:
        label += f" ({entry['type']})"
    description = " ".join(entry["description"].split())
    return f"- {label}: {description}\n"


def _signature(name: str, function: Any) -> str:
    """Return the call as an indented block, without ``self`` or annotations."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        if parameter.name != "self":
            parameters.append(parameter.replace(annotation=parameter.empty))
    call = f"{name}{inspect.Signature(parameters)}"
    return textwrap.fill(call, width=100, initial_indent=" " * 4, subsequent_indent=" " * 8)


def _public_name(function: Any) -> str:
    name = function.__name__
    module = function.__module__
    if getattr(tabtranselu, name, None) is function:
        return f"tabtranselu.{name}"
    return f"{module}.{name}"


def _paragraphs(documented: Any, methods: list[str]) -> Iterator[str]:
    """Yield the text on one function, or on one class and these methods."""
    name = documented.__name__
    yield f"### {name}"
    if inspect.isfunction(documented):
        yield _signature(_public_name(documented), documented)
    # The two estimators share their parameters, which the page lists once, at its end.
    docstring = documented.__doc__.replace(REFERENCE, "\n")
    yield markdown(inspect.cleandoc(docstring))
    for method_name in methods:
        method = getattr(documented, method_name)
        yield f"#### {name}.{method_name}"
        yield _signature(method_name, method)
        yield markdown(inspect.getdoc(method) or "")


def page() -> str:
    paragraphs = [_OPENING.strip()]
    for title, contents in _SECTIONS.items():
        paragraphs.append(f"## {title}")
        for documented, methods in contents.items():
            paragraphs += _paragraphs(documented, methods)
    paragraphs.append("## Parameters of both estimators")
    paragraphs.append(markdown(inspect.cleandoc(REFERENCE)))
    return re.sub(r"\n{3,}", "\n\n", "\n\n".join(paragraphs)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
