"""A time limit covers all of a fit. The clock here moves only when it is read."""

import itertools
import time

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from tabtranselu import InputError, Schema, TabTranSELUClassifier
from tabtranselu.baselines.rtdl import RtdlClassifier
from tabtranselu.deadline import Deadline, preparing
from tabtranselu.training.schedule import Schedule

RANDOM = np.random.default_rng(100)
WORDS = ["parcel", "Late", "box", "driver", "ÉTÉ", "a", "refund", "shop\t", "order", "paid"]
LABELS = RANDOM.integers(2, size=600)
REVIEWS = pd.DataFrame(
    {"review": [" ".join([*RANDOM.choice(WORDS, 9), ["awful", "lovely"][y]]) for y in LABELS]}
)
NUMBERS = pd.DataFrame({"x": LABELS + RANDOM.random(600)})


@pytest.fixture
def ticking(monkeypatch):
    """Each look at the clock takes a second."""
    seconds = itertools.count()
    monkeypatch.setattr(time, "monotonic", lambda: float(next(seconds)))


def classifier(**params):
    return TabTranSELUClassifier(members=1, head_copies=1, random_state=100, **params)


@pytest.mark.parametrize(
    ("table", "limit", "message"),
    [
        (NUMBERS, 0, "while reading the table"),
        (REVIEWS, 4, "while reading the text in 'review'.*leave that column out"),
        (NUMBERS, 5, "while encoding the table"),
        (NUMBERS, 20, r"allowed only \d of the 20 training steps"),
    ],
)
def test_too_little_time_is_refused(ticking, table, limit, message):
    with pytest.raises(InputError, match=message):
        classifier(time_limit=limit).fit(table, LABELS)


def test_a_fit_that_runs_out_of_time_keeps_a_useful_model(ticking):
    model = classifier(time_limit=400, epochs=10_000, patience=10_000).fit(NUMBERS, LABELS)
    assert time.monotonic() <= 400
    assert model.timed_out_
    assert model.score(NUMBERS, LABELS) > 0.9


def test_a_limit_that_is_not_reached_changes_nothing():
    free, ample = (
        classifier(time_limit=limit, epochs=1).fit(REVIEWS, LABELS) for limit in (None, 1e6)
    )
    assert not ample.timed_out_
    assert (free.predict_proba(REVIEWS) == ample.predict_proba(REVIEWS)).all()


def test_text_is_fitted_to_fewer_rows_if_time_is_short(ticking):
    with preparing(Deadline(12)) as preparation:
        hurried = Schema.infer(REVIEWS)
    assert preparation.was_hurried
    assert hurried.columns["review"].matrix != Schema.infer(REVIEWS).columns["review"].matrix
    assert hurried.apply(REVIEWS).shape == (600, 30)  # the limit has ended with its block


def test_counting_by_words_gives_scikit_learns_tfidf():
    texts = REVIEWS.drop_duplicates()
    features = Schema.infer(texts).apply(texts).to_numpy()
    vectorizer = TfidfVectorizer(
        analyzer="char_wb", ngram_range=(2, 4), min_df=3, sublinear_tf=True
    )
    tfidf = vectorizer.fit_transform(texts["review"])
    # Ten words leave so few directions that the components keep nearly every inner product.
    np.testing.assert_allclose(features @ features.T, (tfidf @ tfidf.T).toarray(), atol=0.02)


def test_a_slow_first_step_does_not_end_the_fit(monkeypatch):
    """On a GPU, the first step loads the kernels. Its pace says nothing about validation's."""
    clock = {"now": 0.0}

    def rate(schedule, step):
        clock["now"] += 0.001
        if step == 0:
            clock["now"] += 10
        return 0.001

    monkeypatch.setattr(time, "monotonic", lambda: clock["now"])
    monkeypatch.setattr(Schedule, "rate", rate)
    one_training = {"companions": (), "generated_features": 0, "screening": False}
    model = classifier(time_limit=20, epochs=2, validation_fraction=0.3, **one_training)
    model.fit(NUMBERS, LABELS)
    assert not model.timed_out_


def test_a_neural_rival_reads_text_within_its_limit(ticking):
    with pytest.raises(InputError, match="while reading the text in 'review'"):
        RtdlClassifier(time_limit=0).fit(REVIEWS, LABELS)
