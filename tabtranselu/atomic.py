"""Write a file so that readers see the old one or the whole new one.

This does not ask whose the old file is. For a path that a user names, use ``output``.
"""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield an empty temporary file. On success it takes the place and the mode of ``path``.

    If ``path`` is a symbolic link, the link stays and its target is replaced.
    """
    target = Path(os.path.realpath(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{uuid.uuid4().hex[:12]}.partial")
    mode = 0o666
    if target.exists():
        mode = 0o600  # the old file may be private, so the new one is until it has the same mode
    try:
        temporary.touch(mode=mode, exist_ok=False)
        yield temporary
        with temporary.open("r+b") as written:  # Windows flushes only a handle that can write
            os.fsync(written.fileno())
        with suppress(FileNotFoundError):
            _copy_permissions(source=target, destination=temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _copy_permissions(source: Path, destination: Path) -> None:
    status = source.stat()
    if hasattr(os, "chown"):
        with suppress(PermissionError):  # any member may set the group, and only root the owner
            os.chown(destination, -1, status.st_gid)
            os.chown(destination, status.st_uid, -1)
    shutil.copymode(source, destination)


def write(path: Path, content: str | bytes) -> None:
    """Replace a file's content in one step. Text is written as UTF-8."""
    if isinstance(content, str):
        content = content.encode()
    with replacing(path) as temporary:
        temporary.write_bytes(content)
