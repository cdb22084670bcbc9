"""Compiling hot loops."""

import hashlib
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

# NaN marks an empty slot, so the flags that assume finite numbers stay off.
_OPTIONS = {
    "nogil": True,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"},
}
# Without reference counting, passing an array costs nothing.
_INNER_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "_nrt": False}
# ruff forbids relative imports, so this finds them all.
_IMPORTED = re.compile(rb"^ *(?:from|import) (ghostviewer[\w.]*)", re.MULTILINE)


def sources_digest(source: Path, root: Path) -> str:
    """A hash of a module and of all that it imports from the package under `root`, however indirectly.

    numba alone misses a change to a callee or a constant in another file.
    """
    texts, waiting = {}, [source]
    while waiting:
        path = waiting.pop()
        if path not in texts:
            texts[path] = path.read_bytes()
            for name in set(_IMPORTED.findall(texts[path])):
                imported = root / name.decode().replace(".", "/")
                waiting += imported.glob("*.py") if imported.is_dir() else [imported.with_suffix(".py")]
    return hashlib.sha256(b"".join(texts[path] for path in sorted(texts))).hexdigest()[:16]


@cache
def _cache_folder(source: str) -> str | None:
    """A folder for this version of a module's kernels, or None if none can be written."""
    digest = sources_digest(Path(source), Path(__file__).parents[3])
    folder = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("ghostviewer"), digest)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return str(folder)


def kernel(function: Function) -> Function:
    """Compile a function on its first call, release the GIL while it runs, and keep the code for later runs."""
    folder, host_folder = _cache_folder(function.__code__.co_filename), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = folder
    try:
        return cast(Function, numba.njit(function, cache=folder is not None, **_OPTIONS))
    finally:
        numba.config.CACHE_DIR = host_folder


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, and inline it there. It must not allocate."""
    return cast(Function, _once_for_all_constants(numba.njit(function, forceinline=True, **_INNER_OPTIONS)))


def subroutine(function: Function) -> Function:
    """Like `helper`, but compiled once and called: for long functions that are used in several places."""
    return cast(Function, _once_for_all_constants(numba.njit(function, **_INNER_OPTIONS)))


def _once_for_all_constants(dispatcher: Any) -> Any:
    """numba would compile a function anew for each constant that it is passed, which slows the first run."""
    resolve = dispatcher.get_call_template
    dispatcher.get_call_template = lambda kinds, named: resolve(tuple(map(numba.types.unliteral, kinds)), named)
    return dispatcher
