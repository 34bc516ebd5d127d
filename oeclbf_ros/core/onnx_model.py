"""Opening a trained network in onnxruntime."""

import functools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import onnxruntime

from oeclbf_ros.errors import InputError


@contextmanager
def opening(
    path: Path, kind: str, formats: Sequence[str]
) -> Iterator[tuple[onnxruntime.InferenceSession, str]]:
    """Its session and format, for a trial run. Any failure in that becomes an InputError.

    `kind` is as in the setting KIND_model, and in the command `oeclbf train KIND`.
    """
    key = f"{kind}_model"
    mend = f"remove {key} to use the shipped one, or make one with `oeclbf train {kind}`"
    if not path.is_file():
        raise InputError(f"{key}: there is no file {path}; {mend}")
    try:
        session = _session(path, path.stat().st_mtime_ns)
        found = session.get_modelmeta().custom_metadata_map.get("format")
        if found not in formats:
            raise ValueError(f"its format is {found}, not {formats[0]}")
        yield session, found
    except Exception as error:  # onnxruntime's errors share no other base class
        raise InputError(f"{key}: {path} is no {kind} model ({error}); {mend}") from None


@functools.lru_cache(maxsize=8)
def _session(path: Path, _modified: int) -> onnxruntime.InferenceSession:
    """On one thread, and shared by a process's drones."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
