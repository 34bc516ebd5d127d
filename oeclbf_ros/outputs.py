"""Claiming files and folders for a command's output, so that nothing is ever overwritten."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import filelock

from oeclbf_ros.errors import FlightError, InputError

UNFINISHED, LOCK = "_unfinished.json", "_lock"


def new_file(path: Path, option: str) -> TextIO:
    try:
        return path.expanduser().open("x", encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"{option}: {path}: {error.strerror}; name a new file") from None


def claim(folder: Path | None, name: str, first_file: str, content: str) -> Path:
    """Take a new or empty folder, by default runs/NAME-DATE-TIME, by writing its first file."""
    folder = (folder or Path("runs") / f"{name}-{time.strftime('%Y%m%d-%H%M%S')}").expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise FileExistsError
        with (folder / first_file).open("x", encoding="utf-8") as file:
            file.write(content)
    except FileExistsError:
        raise InputError(
            f"out: {folder} is in use and would be overwritten; name a new folder, or remove it"
        ) from None
    except OSError as error:
        raise InputError(f"out: cannot write {folder} ({error.strerror}); name another") from None
    return folder


@contextmanager
def resumable(folder: Path | None, name: str, job: str) -> Iterator[Path]:
    """A folder for long work. If that is cut short, an equal `job` may go on in it."""
    if folder and (folder.expanduser() / UNFINISHED).is_file():
        folder = folder.expanduser()
        if (folder / UNFINISHED).read_text("utf-8") != job:
            raise InputError(
                f"out: {folder} holds unfinished work with other inputs, options or code; "
                "repeat that command, or name a new folder"
            )
        print(f"going on in {folder}")
    else:
        folder = claim(folder, name, UNFINISHED, job)
    try:
        with filelock.FileLock(folder / LOCK, 0):
            yield folder
            (folder / UNFINISHED).unlink()
    except filelock.Timeout:
        raise InputError(f"out: another command is at work in {folder}; let it finish") from None
    except KeyboardInterrupt:
        raise FlightError(f"interrupted; to go on, run it again with --out {folder}") from None
    (folder / LOCK).unlink(missing_ok=True)
