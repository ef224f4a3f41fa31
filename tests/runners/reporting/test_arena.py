"""What a report on ratings says, from errors that are multiples of default CatBoost's."""

from types import SimpleNamespace

import pandas as pd
import pytest

from tabtranselu.runners.analysis import elo
from tabtranselu.runners.analysis.scores import Scores
from tabtranselu.runners.data import tabarena
from tabtranselu.runners.records.specs import Experiment, Setup, label
from tabtranselu.runners.reporting.arena import Arena
from tabtranselu.runners.reporting.names import Names

TABLES = [name for name, table in tabarena.tables().items() if table.tier == "development"][:6]
NAMES = Names(Experiment(name="rank"), readable=False)


@pytest.fixture(autouse=True)
def few_resamples(monkeypatch):
    monkeypatch.setattr(elo, "_RESAMPLES", 20)


def trials(model, *, protocol="default", factor=1.0, table_count=6):
    rows = tabarena.published().query("method == 'CAT (default)' and split == 0")
    rows = rows[rows["table"].isin(TABLES[:table_count])]
    rows = rows.rename(columns={"table": "tabarena_table", "split": "fold"})
    return rows.assign(
        error=factor * rows["error"],
        model=model,
        protocol=protocol,
        label=label(model, protocol),
        cpu_seconds=1.0,
        status="finished",
    )


def arena_of(run_here, *borrowed, against=None):
    cell = SimpleNamespace(
        setup=Setup(estimator={}, protocol=run_here["protocol"].iloc[0]),
        ours=False,
        split=SimpleNamespace(kind="given"),
    )
    experiment = SimpleNamespace(cells=[cell], against=against)
    results = SimpleNamespace(experiment=experiment, models=[run_here["label"].iloc[0]])
    parts = [run_here.assign(source="this run")]
    parts += [part.assign(source="reference") for part in borrowed]
    return Arena(results, Scores(pd.concat(parts, ignore_index=True)))


def test_a_lead_has_the_same_figures_in_the_answer_and_in_the_table():
    arena = arena_of(trials("mine", factor=1.5))
    table = arena.tables(NAMES)[0]
    lead, interval = table.rows[0][table.header.index("lead over default CatBoost")].split(" (")
    assert lead.startswith("-")
    expected = f"Its lead over default CatBoost is {lead} Elo (95% interval {interval}"
    assert arena.headline(NAMES)[1].startswith(expected)


def test_a_rating_on_three_tables_is_called_rough_and_its_leads_uncertain():
    place, *leads = arena_of(trials("mine", factor=0.5, table_count=3)).headline(NAMES)
    assert "with a rough Elo of" in place
    assert ["(perhaps by chance)" in lead for lead in leads] == [True, True]


def test_the_key_explains_our_models_and_how_the_references_were_trained():
    arena = arena_of(
        trials("mine", protocol="bagged"),
        trials("tabtranselu_quartet", protocol="bagged"),
        trials("tabtranselu"),
    )
    ratings, well_known, *_ = arena.tables(NAMES)
    assert "default recipe" in ratings.key["tabtranselu_quartet"]
    assert "paper" in ratings.key["tabtranselu"]
    assert "Each model that was run here is the mean of 8 fits" in ratings.caption
    assert "a model without a mark is fitted once" in ratings.caption
    assert "TabPrep" in well_known.key


def test_a_reference_model_with_fewer_tables_is_explained_and_shown_only_on_request():
    parts = [trials("mine"), trials("slow", table_count=3)]
    arena = arena_of(*parts)
    narrow = arena.tables(NAMES)[1]
    assert "This separate table is for slow" in narrow.caption and not narrow.in_terminal
    assert "The reference has slow on only some of these tables" in arena.notes(NAMES)[0]

    arena = arena_of(*parts, against="slow")
    assert arena.tables(NAMES)[1].in_terminal
    assert arena.headline(NAMES)[1].endswith("of 3 tables.")


def test_against_prefers_a_whole_name_and_a_percentage_is_of_its_error():
    arena = arena_of(
        trials("mlp_scaled", factor=1.25), trials("mlp", protocol="bagged"), against="mlp"
    )
    first, second, *_ = arena.headline(NAMES)
    assert first.startswith("mlp_scaled is in place")
    assert second.startswith("Its lead over mlp (bagged) is -")
    (changes,) = [table for table in arena.tables(NAMES) if table.title.startswith("Each model")]
    assert changes.rows[0][-2:] == ["25.0% higher", "25.0% higher"]
