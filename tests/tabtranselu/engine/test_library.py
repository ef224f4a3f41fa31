import shutil

import pytest

from tabtranselu.engine import building, library


def test_without_a_compiler_torch_takes_over(monkeypatch, tmp_path):
    monkeypatch.setenv("TABTRANSELU_CACHE", str(tmp_path))
    monkeypatch.setenv("CC", "no-such-compiler")
    with pytest.warns(UserWarning, match="C compiler"):
        assert library.load.__wrapped__() is None


@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
def test_a_damaged_library_is_built_again(monkeypatch, tmp_path):
    sources = tmp_path / "sources"
    sources.mkdir()
    (sources / "one.c").write_text("int one(void) { return 1; }")
    monkeypatch.setattr(building, "SOURCES", sources)
    path = building.build("DEFAULT", tmp_path)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 3])
    assert building.build("DEFAULT", tmp_path).stat().st_size == len(whole)
