"""The writer replaces only what the product wrote."""

import errno
import fcntl
import os
import stat

import pytest

from tabtranselu import InputError, atomic, output

NOTES = output.Kind("notes", recognises=lambda path: False, patterns=("*",))
OTHER = output.Kind("other notes", recognises=lambda path: False, patterns=("*",))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != output.LEDGER)
    return {str(path.relative_to(folder)): path.read_text() for path in files}


def test_its_own_files_are_replaced_and_stale_ones_go(tmp_path):
    folder = output.Folder(tmp_path, NOTES)
    folder.write({"a": "1", "b": "1", "edited": "1", "plots/c": "1"})
    (tmp_path / "plots" / "mine").write_text("mine")
    (tmp_path / "edited").write_text("mine")
    folder.write({"a": "2"}, remove_stale=True)
    assert contents(tmp_path) == {"a": "2", "plots/mine": "mine", "edited": "mine"}


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda path: path.write_text("mine"), "is not notes from tabtranselu"),
        (lambda path: output.File(path, OTHER).write("theirs"), "is not notes"),
        (lambda path: (output.File(path, NOTES).write("1"), path.write_text("2")), "changed since"),
        (lambda path: path.mkdir(), "a folder or a device"),
        (os.mkfifo, "a folder or a device"),
    ],
)
def test_one_foreign_file_stops_all_of_the_writing(make, message, tmp_path):
    make(tmp_path / "b")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=message):
        output.Folder(tmp_path, NOTES).write({"a": "new", "b": "new"})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_an_input_is_never_replaced_under_any_name(link, tmp_path):
    path = given = tmp_path / "a"
    output.File(path, NOTES).write("ours, and now an input")
    if link:
        link(path, given := tmp_path / "b")
    with pytest.raises(InputError, match="one of the inputs"):
        output.File(path, NOTES, inputs=[given]).write("new")
    output.Folder(tmp_path, NOTES, inputs=[given]).write({"c": "new"}, remove_stale=True)
    assert path.read_text() == "ours, and now an input"


@pytest.mark.parametrize("name", ["../mine", "{parent}/mine"])
def test_a_ledger_cannot_have_a_file_outside_its_folder_deleted(name, tmp_path):
    folder = output.Folder(tmp_path / "notes", NOTES)
    folder.write({"a": "1"})
    (tmp_path / "mine").write_text("1")
    ledger = folder.path / output.LEDGER
    ledger.write_text(ledger.read_text().replace('"a"', f'"{name.format(parent=tmp_path)}"'))
    folder.write({"b": "2"}, remove_stale=True)
    assert (tmp_path / "mine").read_text() == "1"


def test_content_decides_only_until_a_ledger_lists_the_folder(tmp_path):
    kind = output.Kind("notes", recognises=lambda path: True, patterns=("*",))
    (tmp_path / "a").write_text("ours, from a copy without its ledger")
    output.Folder(tmp_path, kind).write({"a": "new"})
    (tmp_path / "b").write_text("mine, however like ours")
    with pytest.raises(InputError, match="is not notes"):
        output.Folder(tmp_path, kind).write({"b": "new"})
    assert contents(tmp_path) == {"a": "new", "b": "mine, however like ours"}


def test_nothing_is_added_to_a_folder_that_is_an_input(tmp_path):
    with pytest.raises(InputError, match="inside"):
        output.File(tmp_path / "part" / "a", NOTES, inputs=[tmp_path]).write("new")


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o775])
def test_the_mode_stays_and_a_link_is_written_through(mode, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    real = tmp_path / "elsewhere" / "real"
    link = tmp_path / "link"
    link.symlink_to("elsewhere/real")
    output.File(link, NOTES).write("1")
    real.chmod(mode)
    output.File(link, NOTES).write("2")
    output.File(real, NOTES).write("3")
    assert link.is_symlink() and link.read_text() == "3"
    assert stat.S_IMODE(real.stat().st_mode) == mode


def test_a_private_file_is_private_while_it_is_written(tmp_path):
    (tmp_path / "a").touch(mode=0o600)
    with atomic.replacing(tmp_path / "a") as temporary:
        assert stat.S_IMODE(temporary.stat().st_mode) == 0o600


def test_a_file_that_already_has_the_new_content_is_no_obstacle(tmp_path):
    (tmp_path / "a").write_text("1")
    for text in "12":
        output.File(tmp_path / "a", NOTES).write(text)
    assert (tmp_path / "a").read_text() == "2"


def test_an_empty_file_and_a_long_name_are_no_obstacle(tmp_path):
    path = tmp_path / ("n" * 250)
    path.touch()
    output.File(path, NOTES).write("1")
    assert path.read_text() == "1"


def test_a_disk_that_fills_at_the_last_file_changes_none(tmp_path, monkeypatch):
    folder = output.Folder(tmp_path, NOTES)
    folder.write({"a": "1", "b": "1"})

    def fsync(handle):
        if os.fstat(handle).st_size > 5:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        folder.write({"a": "2", "b": "far too long"})
    assert contents(tmp_path) == {"a": "1", "b": "1"}


def test_only_handles_that_can_write_are_flushed_as_windows_demands(tmp_path, monkeypatch):
    modes = []
    monkeypatch.setattr(
        os, "fsync", lambda handle: modes.append(fcntl.fcntl(handle, fcntl.F_GETFL))
    )
    atomic.write(tmp_path / "a", "1")
    output.File(tmp_path / "b", NOTES).write("1")
    assert modes and all(mode & os.O_ACCMODE != os.O_RDONLY for mode in modes)


def test_files_about_another_source_are_kept(tmp_path):
    for source, text in (("q3", "1"), ("q3", "2"), ("q4", "3")):
        output.Folder(tmp_path, NOTES, source=source).write({"a": text})
    assert (tmp_path / "a").read_text() == "3"
    assert [path.read_text() for path in tmp_path.glob("earlier/*/a")] == ["2"]
