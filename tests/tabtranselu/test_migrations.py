"""The table of changes. What each release stored is opened in ``tests/test_release_*.py``."""

import importlib
import pickle

import pytest

from tabtranselu import Validation, migrations
from tabtranselu.deploy.intervals import Intervals
from tabtranselu.migrations.changes import CHANGES
from tabtranselu.migrations.entries import Added, Moved, Removed, find


def test_every_entry_names_classes_that_exist():
    for change in CHANGES:
        for name in change.classes:
            if isinstance(change, Moved):
                former_module = importlib.import_module(f"tabtranselu.{change.old_module}")
                assert getattr(former_module, name) is find(f"{change.new_module}.{name}")
            elif name != migrations.MODEL_FILE:
                assert isinstance(find(name), type)


def test_a_pickle_finds_a_class_in_a_module_that_is_gone():
    assert pickle.loads(b"ctabtranselu.training.validation\nValidation\n.") is Validation
    with pytest.raises(AttributeError):
        pickle.loads(b"ctabtranselu.training.validation\nNeverThere\n.")


def test_an_added_attribute_never_replaces_a_stored_one():
    state = {"width": 8, "_modules": {"dropout": "a layer"}}
    Added([], {"width": 1, "dropout": None, "depth": 2}).apply(state)
    assert state == {"width": 8, "_modules": {"dropout": "a layer"}, "depth": 2}
    Removed([], ["dropout", "width", "absent"]).apply(state)
    assert state == {"_modules": {}, "depth": 2}


def test_intervals_that_held_every_score_keep_their_ends():
    stored = {"forest": b"", "sizes": {}, "scores": [float(score) for score in range(-9, 10)]}
    intervals = Intervals(**migrations.upgraded(Intervals, stored))
    # Of 19 scores, a level of 0.8 takes the second from each end: (19 + 1) * 0.1.
    assert intervals.ends(0.8) == (-8, 8)
    assert intervals.ends(0.5) == (-5, 5)
    assert "scores" in stored
