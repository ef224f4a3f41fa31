"""``evaluate``: score a fitted model on new labelled rows."""

from dataclasses import replace
from os import fspath
from pathlib import Path
from typing import Any, Unpack

from ...deploy.predictor import Predictor
from ...scorers import Scorer
from ..analysis import evaluation as analysis
from ..data.new_rows import opened_for, with_names
from ..data.own import RawTable, from_file, from_frame
from ..files.options import ReadOptions
from ..files.outputs import EVALUATION
from ..reporting import evaluation as reporting
from .notebook import framed
from .report_folders import report_folder
from .tables import FileOptions, is_path, path_of, read_options
from .workspace import AnyPath


def evaluate(
    model: Any,
    frame: Any,
    target: str | None = None,
    *,
    by: str | None = None,
    metric: str | Scorer | None = None,
    weight_column: str | None = None,
    group_column: str | None = None,
    out: AnyPath | bool = False,
    **file_options: Unpack[FileOptions],
) -> "Evaluation":
    """Say whether a model is as good on new rows as in training, worse or broken; and why.

    Parameters
    ----------
    model : Predictor, estimator or path
        What ``fit`` returned, a fitted TabTranSELU estimator, or a `.tts` file.
    frame : DataFrame or path
        The new rows, with their target column.
    target : str, optional
        The name of that column, if it is not as it was in training.
    by : str, optional
        A column whose values, ranges or periods are also scored apart. By default, if the model
        is worse or broken, it is the column with the clearly weakest category.
    metric : str or scorer, optional
        The score to lead with: a metric's name, or a scikit-learn scorer. By default it is the
        one that the model was chosen by. "precision" and "recall" are quoted beside that one,
        which still decides the verdict.
    weight_column : str, optional
        The column that says how much each row counts. By default it is the one that the model
        was trained with, if these rows have it.
    group_column : str, optional
        The column that says which rows belong together, such as the customer. By default it is
        the one that training was split by, or else a column of ids that many rows share.
    out : path or True, optional
        A folder to write the report in. True stands for `<model>-evaluated`, beside its file.
    file_options
        As for ``compare``.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from tabtranselu import fit
    >>> table = load_breast_cancer(as_frame=True).frame
    >>> predictor = fit(table[::2], "target", model="linear", verbose=False)
    >>> evaluation = evaluate(predictor, table[1::2])
    >>> print(f"{evaluation.scores.loc['roc_auc', 'score']:.2f}")
    0.99
    >>> is_malignant = 1 - table["target"]
    >>> evaluate(predictor, table.assign(target=is_malignant)[1::2]).verdict
    'broken'
    """
    options = read_options(file_options)
    if is_path(model):
        predictor = Predictor.load(model)
    else:
        predictor = Predictor.of(model)
    folder = None
    if out:
        named_folder = None
        if not isinstance(out, bool):
            named_folder = out
        folder = report_folder(
            path_of(model),
            path_of(frame),
            options,
            kind=EVALUATION,
            suffix="evaluated",
            out=named_folder,
            files=["report.html", "scores.csv"],
        )

    raw = _read(predictor, frame, options)
    result = analysis.evaluate(
        predictor,
        raw.cells,
        raw.reading,
        target=target,
        by=by,
        metric=metric,
        weight_column=weight_column,
        group_column=group_column,
    )
    if not is_path(frame):
        raw.reading.warn()

    title = "Evaluation"
    if is_path(model) and is_path(frame):
        title = f"{Path(model).name} on {Path(frame).name}"
    page = None
    if folder is not None:
        page = reporting.write_files(result, title, folder)
    return Evaluation(result, title=title, page=page, notes=raw.notes)


def _read(predictor: Predictor, frame: Any, options: ReadOptions) -> RawTable:
    if not is_path(frame):
        return from_frame(frame, options, predictor.schema.categories)
    with opened_for(predictor, fspath(frame), options) as file:
        raw = from_file(file)
    return replace(raw, cells=with_names(predictor, raw.cells))


class Evaluation:
    """The result of ``evaluate``. It prints as a summary, and a notebook shows its whole report.

    Attributes
    ----------
    verdict : str
        "as good" as in training, "worse", "broken" or "cannot tell". A model that carries no
        expected score can be "better than a constant" in place of the first two.
    promise : str or None
        Whether these rows "kept" the recall or the precision that the model's threshold promised,
        or have "broken" it. It is "cannot tell" if chance can explain a shortfall, and None if
        nothing was promised or these are training rows.
    scores : DataFrame
        A row for each metric: its score, its 95% interval, and the score of a constant answer.
        On the model's own training rows, the score and the interval are NaN.
    by : DataFrame or None
        The scores for each value or range of the column that ``by`` named.
    drift : DataFrame or None
        A row for each column: how far its values have moved since training.
    answer : str
        The report's opening sentences.
    """

    def __init__(
        self, result: analysis.Evaluation, *, title: str, page: Path | None, notes: list[str]
    ) -> None:
        self.verdict = result.judgement.verdict
        self.promise = None
        if result.promise is not None:
            self.promise = result.promise.outcome
        self.scores = result.scores
        self.by = result.by
        self.drift = result.drift
        self.answer = reporting.answer(result)
        self._result = result
        self._title = title
        self._page = page
        self._notes = notes  # on how the file was read

    def __repr__(self) -> str:
        return "\n".join([*self._notes, reporting.terminal_text(self._result, self._page)])

    def _repr_html_(self) -> str:
        return framed(reporting.html(self._result, self._title))
