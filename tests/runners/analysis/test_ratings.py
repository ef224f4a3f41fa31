import numpy as np
import pandas as pd
import pytest

from tabtranselu.runners.analysis import elo, ratings
from tabtranselu.runners.data import tabarena
from tabtranselu.runners.reporting.methods import method

PUBLISHED = tabarena.published()
TIERS = {name: table.tier for name, table in tabarena.tables().items()}
DEVELOPMENT = [name for name, tier in TIERS.items() if tier == "development"]
CONFIRMATION = [name for name, tier in TIERS.items() if tier == "confirmation"]


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(elo, "_RESAMPLES", 20)


def trials_like(code, tables, *, label="mine", splits=(0,), factor=1.0):
    """Trials whose errors are a multiple of a published method's."""
    rows = PUBLISHED[PUBLISHED["table"].isin(tables) & PUBLISHED["split"].isin(splits)]
    rows = rows[rows["method"] == code].rename(columns={"table": "tabarena_table", "split": "fold"})
    return rows.assign(error=factor * rows["error"], label=label, cpu_seconds=1.0)


def rated(*trials):
    return ratings.coverages(pd.concat(trials), first_model="mine")


def test_the_published_methods_get_their_known_ratings_on_each_tier():
    (coverage,) = rated(trials_like("CAT (tuned)", DEVELOPMENT + CONFIRMATION))
    known = {  # from a separate computation, whose pool held another 85th model
        "RF (default)": (1000, 1000),
        "CAT (default)": (1322, 1346),
        "CAT (tuned + ensemble)": (1407, 1352),
        "REALMLP_GPU (tuned + ensemble)": (1516, 1473),
        "TA-TABPFN-3 (default)": (1674, 1582),
    }
    pools = [coverage.by_tier[tier]["mine"].pool for tier in ("development", "confirmation")]
    assert [len(pool) for pool in pools] == [85, 85]
    for code, expected in known.items():
        assert [pool["elo"][code] for pool in pools] == pytest.approx(expected, abs=10)


def test_a_lead_is_paired():
    (coverage,) = rated(trials_like("CAT (default)", DEVELOPMENT, factor=1 - 1e-9))
    rating = coverage.first_rating
    lead = ratings.lead_over_method(rating, "CAT (default)")
    low, high = lead.interval
    assert (lead.wins, lead.tables) == (22, 22) and 0 < low <= lead.elo <= high < 20
    assert rating.ours["low"] + 20 < rating.ours["elo"] < rating.ours["high"] - 20
    assert rating.ours["place"] == 1 + (rating.pool["elo"] > rating.ours["elo"]).sum()


def test_a_missing_published_score_is_the_forests():
    (coverage,) = rated(trials_like("CAT (default)", ["diabetes", "GiveMeSomeCredit"]))
    rating = coverage.first_rating
    errors = rating.errors[["TABPFNV2_GPU (default)", "RF (default)"]]
    assert errors.nunique(axis="columns").to_dict() == {"GiveMeSomeCredit": 1, "diabetes": 2}
    row = rating.pool.loc["TABPFNV2_GPU (default)"]
    assert row["filled"] == 1 and np.isnan(row["median_seconds"])
    assert ratings.lead_over_method(rating, "RF (default)").interval is None


def test_a_failure_is_no_better_than_the_worst_score():
    trials = trials_like("KNN (default)", DEVELOPMENT)
    is_spoilt = np.arange(len(trials)) < 8
    (failed,) = rated(trials.assign(error=trials["error"].mask(is_spoilt)))
    (hopeless,) = rated(trials.assign(error=trials["error"].mask(is_spoilt, 1e9)))
    assert len(failed.tables) == 22
    assert failed.first_rating.ours["elo"] == pytest.approx(hopeless.first_rating.ours["elo"])


def test_other_models_change_no_rating_and_meet_it_only_on_their_own_tables():
    mine = trials_like("CAT (default)", DEVELOPMENT)
    narrow = trials_like("CAT (default)", DEVELOPMENT[:4], label="narrow", factor=1.1)
    variant = trials_like("CAT (default)", DEVELOPMENT, label="variant", factor=1.01)
    (alone,) = rated(mine)
    wide, few = rated(narrow, variant, mine)
    pd.testing.assert_frame_equal(wide.first_rating.pool, alone.first_rating.pool)
    assert wide.models == ["mine", "variant"]
    assert few.models == ["mine", "narrow", "variant"]
    assert {len(rating.errors) for rating in few.by_tier["all"].values()} == {4}
    lead = ratings.lead_over_model(wide.by_tier["all"]["variant"], wide.first_rating)
    assert lead.wins == 0 and lead.interval[1] < 0 and lead.error_change == pytest.approx(0.01)


def test_later_splits_are_rated_apart_against_the_four_methods_that_have_them():
    trials = trials_like("(Prep)LightGBM (default)", DEVELOPMENT[:3], splits=(0, 1, 2))
    reported, later = rated(trials)
    assert (reported.split_numbers, len(reported.first_rating.pool)) == ([0], 85)
    assert (later.split_numbers, len(later.first_rating.pool)) == ([1, 2], 5)
    assert later.first_rating.ours["elo"] == pytest.approx(1000)


def test_splits_that_tabarena_does_not_use_are_not_rated():
    used = trials_like("(Prep)LightGBM (default)", ["houses"], splits=(8,))
    further = used.assign(fold=9)
    assert rated(further) == []
    (coverage,) = rated(used, further)
    assert coverage.split_numbers == [8]


def test_tuning_counts_in_the_time():
    trials = trials_like("CAT (default)", ["diabetes"]).assign(tuning_seconds=9.0)
    for protocol, seconds in {"tuned": 9, "default": 10}.items():
        (coverage,) = rated(trials.assign(protocol=protocol))
        assert coverage.first_rating.ours["median_seconds"] == seconds


def test_every_published_method_has_a_title_of_its_own():
    titles = {method(code).title for code in PUBLISHED["method"].unique()}
    assert len(titles) == 84
    assert {"TabPFN-3 (pretrained), default", "TabM with TabPrep, tuned and ensembled"} <= titles
