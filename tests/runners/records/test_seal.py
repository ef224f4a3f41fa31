import os
from dataclasses import replace

import pytest

from tabtranselu.runners import environment
from tabtranselu.runners.records.seal import Seal


@pytest.fixture
def seal(tmp_path, monkeypatch):
    """A renewed seal over the pages in a folder, which are made by the code in source.py."""
    (tmp_path / "page.html").write_text("drawn")
    (tmp_path / "source.py").write_text("draw()")
    monkeypatch.setattr(environment, "sources", lambda: [tmp_path / "source.py"])
    seal = Seal(path=tmp_path / ".seal", inputs=["rmse"], files=lambda: tmp_path.glob("*.html"))
    assert not seal.holds
    seal.renew()
    assert seal.holds
    return seal


def test_other_inputs_break_it(seal):
    assert not replace(seal, inputs=["mae"]).holds


@pytest.mark.parametrize("name", ["page.html", "source.py"])
def test_a_later_time_breaks_it(name, seal, tmp_path):
    later = (tmp_path / name).stat().st_mtime + 5
    os.utime(tmp_path / name, (later, later))
    assert not seal.holds


def test_another_size_at_the_same_time_breaks_it(seal, tmp_path):
    page = tmp_path / "page.html"
    time = page.stat().st_mtime_ns
    page.write_text("edited by hand")
    os.utime(page, ns=(time, time))
    assert not seal.holds


def test_a_deleted_file_breaks_it(seal, tmp_path):
    (tmp_path / "page.html").unlink()
    assert not seal.holds
