"""`oeclbf report`."""

from pathlib import Path

from oeclbf_ros.errors import InputError
from oeclbf_ros.results.record import read_record
from oeclbf_ros.view.animation import animate
from oeclbf_ros.view.report import report


def run_report(folder: Path, out: Path | None, animation: bool) -> None:
    folder = folder.expanduser()
    record = read_record(folder)
    page = out.expanduser() if out else _unused(folder)
    files = {page.with_suffix(".gif"): animate(record)} if animation else {}
    files[page] = report(record, next(iter(files.values()), None)).encode()
    if taken := [path for path in files if path.exists()]:
        raise InputError(f"--out: {taken[0]} would be overwritten; name a new file")
    for path, content in files.items():
        try:
            path.write_bytes(content)
        except OSError as error:
            raise InputError(
                f"cannot write {path} ({error.strerror}); name another with --out"
            ) from None
        print(f"{'Report' if path == page else 'Animation'}: {path}")


def _unused(folder: Path) -> Path:
    page, count = folder / "report.html", 1
    while page.exists() or page.with_suffix(".gif").exists():
        page = folder / f"report-{(count := count + 1)}.html"
    return page
