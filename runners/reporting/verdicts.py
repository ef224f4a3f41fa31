"""The opening sentences of an evaluation: the verdict, and then what may explain it."""

import pandas as pd

from ...errors import shown
from ..analysis import segments
from ..analysis.evaluation import Evaluation
from ..analysis.promises import Promise
from ..analysis.target_shift import TargetShift
from .tables import number
from .wording import counted, listed

_NOTABLE_UNSEEN_SHARE = 0.02
_CLEARLY_RANKS = 0.55  # the least ROC AUC, at the low end of its interval


def headline(evaluation: Evaluation) -> list[str]:
    sentences = [_verdict_sentence(evaluation)]
    if evaluation.promise is not None:
        sentences.append(_promise_sentence(evaluation, evaluation.promise))
    sentences += _requested_score_sentences(evaluation)
    sentences += _entity_sentences(evaluation)
    if evaluation.judgement.cause == "constant":
        sentences += _ranking_sentences(evaluation)
    if evaluation.target_shift is not None:
        sentences.append(_shift_sentence(evaluation, evaluation.target_shift))
    if evaluation.drift is not None:
        sentences.append(_drift_sentence(evaluation.drift))
    if evaluation.by is not None:
        sentences += _segment_sentences(evaluation, evaluation.by)
    return sentences


def _promise_sentence(evaluation: Evaluation, promise: Promise) -> str:
    subject = f"The promised {promise.name} of {promise.least:g}"
    if promise.name not in evaluation.scores.index:
        return f"{subject} cannot be checked: these rows do not define it."
    score = _score_text(evaluation.scores.loc[promise.name])
    by_outcome = {
        "kept": "was kept",
        "broken": "was not kept",
        "cannot tell": "was missed, but by no more than chance can explain",
    }
    return f"{subject} {by_outcome[promise.outcome]}: these rows have {score}."


def _requested_score_sentences(evaluation: Evaluation) -> list[str]:
    """Quote a requested precision or recall, and say why the verdict is by another metric."""
    name = evaluation.requested_score
    if name is None or evaluation.judgement.cause == "training rows":
        return []
    sentences = []
    is_quoted = evaluation.promise is not None and evaluation.promise.name == name
    if not is_quoted and name in evaluation.scores.index:
        sentences.append(f"Its {name} is {_score_text(evaluation.scores.loc[name])}.")
    elif not is_quoted:
        sentences.append(f"These rows do not define its {name}.")
    sentences.append(
        f"The verdict is by {evaluation.metric.title}, since moving the threshold can raise the "
        f"{name} of any model."
    )
    return sentences


def _score_text(row: pd.Series) -> str:
    if pd.isna(row["low"]):
        return number(row["score"])
    return f"{number(row['score'])} (95% interval {interval_text(row)})"


def _entity_sentences(evaluation: Evaluation) -> list[str]:
    """Say which of a model's two expected scores these rows are held against, and give both."""
    entities = evaluation.predictor.entities
    if entities is None:
        return []
    plural = entities.plural
    new_share = evaluation.expectation.new_share
    if new_share is None:
        columns = listed([shown(name) for name in entities.columns])
        sentence = f"Without {columns}, these rows are taken to be of new {plural}."
    elif new_share == 0:
        sentence = f"These rows are of known {plural}, and say nothing of new ones."
    elif new_share == 1:
        sentence = f"These rows are of new {plural}."
    else:
        sentence = f"About {max(new_share, 0.01):.0%} of these rows are of new {plural}."

    metric = evaluation.metric
    of_known = entities.expected_known.get(metric.name)
    of_new = evaluation.predictor.expected.get(metric.name)
    if of_known is not None and of_new is not None:
        sentence += (
            f" The expected {metric.title} is {number(of_known)} for known {plural}, and "
            f"{number(of_new)} for new ones."
        )
    return [sentence]


def definition(evaluation: Evaluation) -> list[str]:
    """A note that says what this verdict means, with the figures behind it."""
    judgement = evaluation.judgement
    if judgement.verdict == "broken":
        return [
            "Broken means that the predictions are inverted, or that these rows rule out any "
            "useful lead over a constant prediction."
        ]
    if judgement.lead is None:
        return []
    if judgement.decline is None or judgement.tolerance is None:
        return [_no_expectation_note(evaluation)]

    sign = evaluation.metric.sign
    low, high = sorted([-sign * judgement.decline.low, -sign * judgement.decline.high])
    size = max(abs(low), abs(high))
    ends = " to ".join(number(end, like=size, signed=True) for end in (low, high))
    tolerance = number(-sign * judgement.tolerance, signed=True)
    return [
        f"The {evaluation.metric.title} differs from the expected one by {ends} (95% interval, "
        "allowing for the uncertainty of both). The verdict is “worse” if the whole interval "
        f"shows a decline. Otherwise it is “as good” if the interval stops short of {tolerance}."
    ]


def interval_text(row: pd.Series) -> str:
    if pd.isna(row["low"]):
        return "-"
    larger_end = max(abs(row["low"]), abs(row["high"]))
    return f"{number(row['low'], like=larger_end)} to {number(row['high'])}"


def _no_expectation_note(evaluation: Evaluation) -> str:
    predictor = evaluation.predictor
    if evaluation.expected:
        reason = f"it carries no expected {evaluation.metric.title}. Choose a metric that has one"
    elif predictor.expected:
        reason = "either these scores or the expected ones are weighted, but not both"
    else:
        reason = "it carries no expected score. Fit it again to get one"
    return f"The model cannot be compared with training: {reason}."


def _verdict_sentence(evaluation: Evaluation) -> str:
    metric = evaluation.metric
    judgement = evaluation.judgement
    expected = evaluation.expected.get(metric.name)
    rows = f"{len(evaluation.predictions.target):,} rows"
    if len(evaluation.predictions.target) == 1:
        rows = "1 row"
    if judgement.cause == "training rows":
        sentence = (
            f"No verdict on {rows}: the model was trained on them, so its score would be too "
            "optimistic."
        )
        if expected is not None and evaluation.predictor.entities is None:
            sentence += f" On new rows, expect {metric.title} {number(expected)}."
        return sentence

    row = evaluation.scores.loc[metric.name]
    score = f"{metric.title} {_score_text(row)}"
    references = []
    if expected is not None:
        references.append(f"{number(expected)} expected")
    beats_constant = judgement.lead is not None and judgement.lead.low > 0
    if pd.notna(row["constant"]) and (expected is None or not beats_constant):
        references.append(f"{number(row['constant'])} for a constant")
    if references:
        score += f", against {listed(references)}"
    return f"{_verdict_words(evaluation)}: on {rows}, {evaluation.predictor.name} has {score}."


def _verdict_words(evaluation: Evaluation) -> str:
    judgement = evaluation.judgement
    by_cause = {
        "inverted": "Broken, with predictions that are inverted",
        "constant": "Broken, no better than a constant",
        "few rows": "Too few rows to tell",
        "few groups": f"Too few groups to tell, with {counted(evaluation.units, 'group')}",
        "few of a class": "Too few rows outside the commonest class to tell",
    }
    if judgement.cause in by_cause:
        return by_cause[judgement.cause]
    if judgement.cause == "noise":
        if judgement.lead is not None and judgement.lead.low > 0:
            return "Better than a constant, but too few rows to tell if as good as in training"
        return "Too few rows to tell if it beats a constant"
    if judgement.verdict == "worse":
        return "Worse than in training"
    if judgement.decline is None:
        return "Better than a constant"
    if judgement.decline.high < 0:
        return "As good as in training, or better"
    return "As good as in training"


def _ranking_sentences(evaluation: Evaluation) -> list[str]:
    if "roc_auc" not in evaluation.scores.index:
        return []
    area = evaluation.scores.loc["roc_auc"]
    if not area["low"] > _CLEARLY_RANKS:
        return []
    return [f"It still ranks the rows, with ROC AUC {number(area['score'])}."]


def _shift_sentence(evaluation: Evaluation, shift: TargetShift) -> str:
    source = "predicted"
    if shift.is_from_training:
        source = "in training"
    classes = evaluation.predictor.classes
    if classes is None or shift.position is None:
        change = f"its mean is {number(shift.now)}, against {number(shift.before)}"
    else:
        label = shown(classes[shift.position])
        change = f"{label} is {shift.now:.1%} of the rows, against {shift.before:.1%}"
    return f"The target has shifted: {change} {source}."


def _drift_sentence(drift: pd.DataFrame) -> str:
    columns = []
    for column, change in drift[drift["drifted"]].iterrows():
        text = shown(column)
        if change["unseen"] >= _NOTABLE_UNSEEN_SHARE:
            text += f" (new values in {change['unseen']:.0%} of the rows)"
        columns.append(text)
    if not columns:
        return "No column has drifted since training."
    if len(columns) == 1:
        return f"{columns[0]} has drifted since training."
    return f"{listed(columns)} have drifted since training."


def _segment_sentences(evaluation: Evaluation, by_segment: pd.DataFrame) -> list[str]:
    """Only named segments count, and those of very few rows only if there are no others."""
    named = by_segment.drop(index=segments.OTHERS, errors="ignore")
    scores = named[evaluation.metric.name].dropna()
    is_large = named["rows"][scores.index] >= segments.FEWEST_ROWS
    if is_large.sum() > 1:
        scores = scores[is_large]
    if len(scores) < 2:
        return []
    weakest = (evaluation.metric.sign * scores).idxmin()
    strongest = (evaluation.metric.sign * scores).idxmax()
    return [
        f"By {shown(by_segment.index.name)}, it is weakest on {shown(weakest)}, at "
        f"{number(scores[weakest])}, and strongest on {shown(strongest)}, at "
        f"{number(scores[strongest])}."
    ]
