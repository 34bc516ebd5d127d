"""Numba compilation, with a disk cache that cannot go stale."""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import filelock
import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_CACHE = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("oeclbf_ros"))


def kernel(function: Function) -> Function:
    """Compile on first use. It may not make arrays or lists, and so counts no references."""
    return _compiled(function, allocates=False)


def allocating_kernel(function: Function) -> Function:
    return _compiled(function, allocates=True)


def direct(compiled: Function) -> Function:
    """Call a kernel without Numba's look at the types, which costs more than most kernels do.

    The first call fixes them. So each later one must pass arrays of the same type and layout.
    """
    dispatcher: Any = compiled
    entry = None

    def call(*arguments: Any) -> Any:
        nonlocal entry
        if entry is None:
            entry = dispatcher.compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return compiled if numba.config.DISABLE_JIT else cast(Function, call)


def _compiled(function: Function, allocates: bool) -> Function:
    """Division by zero gives inf or NaN, which the QP's checks catch.

    Numba notices edits only to a function's own file, yet it inlines callees and constants from
    others. So each module's cache folder is named after all the source that it imports.
    """
    configured = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_CACHE / _digest(function.__module__))
    try:
        compiled = numba.njit(cache=True, error_model="numpy", _nrt=allocates)(function)
    finally:
        numba.config.CACHE_DIR = configured
    if not numba.config.DISABLE_JIT:
        compiled.compile = functools.partial(_compile_alone, compiled.compile)
    return cast(Function, compiled)


def _compile_alone(compile_: Callable[[Any], Any], signature: Any) -> Any:
    """Processes that compile at once can leave a cache index that points at the wrong code."""
    with filelock.FileLock(_CACHE / "lock", is_singleton=True):
        return compile_(signature)


@functools.cache
def _digest(module: str) -> str:
    file = Path(__file__).parent.parent / f"{module.replace('.', '/')}.py"
    source = file.read_bytes() if file.is_file() else b""
    imported = re.findall(rb"^(?:from|import) (oeclbf_ros\.\S+) ", source, re.MULTILINE)
    parts = [source, *(_digest(name.decode()).encode() for name in imported)]
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]
