import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import model_selection as sk
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from tabtranselu import InputError, Validation
from tabtranselu import TabTranSELUClassifier as Classifier
from tabtranselu import TabTranSELURegressor as Regressor
from tests.tables import customers

QUICK = {"epochs": 2, "members": 2, "random_state": 0}


@pytest.fixture
def rows(churn):
    return churn[["amount", "country"]], churn["Churn"]


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.integers(40, 300), st.integers(2, 30), st.integers(100, 999))
def test_folds_keep_their_promises(size, distinct, seed):
    y = (np.arange(size) % 5 == 0).astype(int)
    keys = np.random.default_rng(seed).permutation(size) % distinct
    rules = [Validation.random(seed), Validation.stratified(seed)]
    rules += [Validation.by_group(keys, seed), Validation.forward(keys)]
    random, stratified, grouped, forward = drawn = [r.folds(y, 8, 0.125) for r in rules]
    for train, held_out in sum(drawn, []):
        assert len(train) and len(held_out) and sorted([*train, *held_out]) == list(range(size))
    for folds in (random, stratified, grouped):
        assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(size))
    assert all(abs(y[fold.held_out].sum() - y.sum() / 8) <= 1.25 for fold in stratified)
    assert not any(set(keys[train]) & set(keys[held_out]) for train, held_out in grouped)
    assert all(keys[train].max() < keys[held_out].min() for train, held_out in forward)


def test_a_seed_gives_every_model_the_same_folds():
    rule, y = Validation.stratified(100), np.arange(80) % 2
    ours, theirs = (rule.folds(y, 4, 0.25, own) for own in (np.arange(80), np.arange(80)[::-1]))
    assert all((a.held_out == b.held_out).all() for a, b in zip(ours, theirs, strict=True))


def test_it_is_a_scikit_learn_splitter(churn):
    for rule in (Validation.by_group(churn["branch"]), Validation.forward(churn["joined"])):
        scores = sk.cross_val_score(
            LogisticRegression(), churn[["amount"]], churn["Churn"], cv=rule
        )
        assert len(scores) == rule.get_n_splits() == 5


@pytest.mark.parametrize(
    "cv",
    [sk.KFold(3), sk.TimeSeriesSplit(4), sk.GroupKFold(3), sk.ShuffleSplit(1, random_state=0)],
    ids=lambda cv: type(cv).__name__,
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_any_splitter_decides_what_is_held_out(cv, rows, churn):
    model = Classifier(cv=cv, **QUICK).fit(*rows, groups=churn["branch"])
    folds = list(cv.split(*rows, churn["branch"]))
    predicted = np.flatnonzero(~np.isnan(model.oof_predictions_[:, 0]))
    assert set(predicted) == {row for _, held_out in folds for row in held_out}
    assert model.recipe_.members == max(2, len(folds))


def test_held_out_labels_do_not_train(rows):
    """With one epoch and one network there is nothing to choose, so they change nothing."""
    X, y = rows[0], rows[0]["amount"].to_numpy()
    cv = [(np.arange(150), np.arange(150, 200)), (np.arange(40), np.arange(150, 170))]
    settings = QUICK | {"epochs": 1, "scale_target": False, "exact_values": False, "companions": ()}
    first, second = (
        Regressor(cv=cv, **settings).fit(X, own).predict(X) for own in (y, np.r_[y[:150], -y[150:]])
    )
    assert (first == second).all()


def test_out_of_fold_predictions_are_those_of_a_member_that_held_the_row_out(rows):
    (X, y), weights = rows, np.r_[0, np.ones(199)]
    model = Classifier(members=1, epochs=5, random_state=0).fit(X, y, weights)
    held_out = ~np.isnan(model.oof_predictions_[:, 0])
    assert held_out.sum() == 25 and not held_out[0]
    np.testing.assert_allclose(
        model.oof_predictions_[held_out], model.predict_proba(X[held_out]), atol=1e-5
    )
    whole = Regressor(epochs=20, random_state=0).fit(X[:197], X["amount"][:197])
    assert np.abs(whole.oof_predictions_ - X["amount"][:197]).mean() < 0.2 * X["amount"].std()


def test_given_validation_rows_stop_the_fit(rows):
    X, y = rows
    flipped = y[150:].map({"Yes": "No", "No": "Yes"})
    right, wrong = (
        Classifier(members=1, random_state=0).fit(X[:150], y[:150], X_val=X[150:], y_val=labels)
        for labels in (y[150:], flipped)
    )
    best = [np.argmin([e["validation_loss"] for e in m.history_]) for m in (right, wrong)]
    assert best[1] == 0 < best[0]
    np.testing.assert_allclose(right.oof_predictions_, right.predict_proba(X[150:]), atol=1e-5)


def test_groups_stop_a_model_before_it_learns_customers_by_heart():
    train, test = customers(100, 100), customers(101)
    X, y = train.drop(columns=["customer", "left"]), train["left"]
    plain, grouped = (
        log_loss(
            test["left"],
            Classifier(epochs=15, members=3, random_state=0).fit(X, y, **given).predict_proba(test),
        )
        for given in ({}, {"groups": train["customer"]})
    )
    assert grouped < 0.55 < plain


@pytest.mark.parametrize(
    ("cv", "given", "message"),
    [
        (None, {"groups": [1, 2]}, "each of 200 rows"),
        (None, {"X_val": [[1, "DE"]]}, "X_val and y_val together"),
        (3, {"X_val": [[1, "DE"]], "y_val": ["No"]}, "without cv"),
        (None, {"X_val": [[1, "DE"]], "y_val": ["Maybe"]}, "no class 'Maybe'"),
        (sk.GroupKFold(), {}, "groups"),
        (sk.LeaveOneOut(), {}, "over 100 folds"),
        ([([0, 1], [1, 2])], {}, "trains on rows that it holds out"),
        ([([0, 1], [200])], {}, "other rows"),
        (Validation.by_group([1, 2]), {}, "other rows"),
        ("five", {}, "cv cannot split"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(cv, given, message, rows):
    with pytest.raises(InputError, match=message):
        Classifier(cv=cv, **QUICK).fit(*rows, **given)


def test_times_must_be_times():
    with pytest.raises(InputError, match="date or a number"):
        Validation.forward(pd.Series(["9 May", "10 April"]))


def test_more_folds_than_rows_are_refused():
    with pytest.raises(InputError, match="50 folds of only 40 rows"):
        Validation.of(50, None, np.zeros(40), groups=None, classifier=False)


def test_a_single_number_is_refused_as_groups(rows):
    with pytest.raises(InputError, match="groups needs one value for each"):
        Classifier(**QUICK).fit(*rows, groups=5)
