"""Pickling a capture, whose readers are closures that plain pickle refuses."""

import pickle
from collections.abc import Callable
from functools import lru_cache
from io import BytesIO
from typing import Any

import cloudpickle

_CACHED_FUNCTION = type(lru_cache(print))


def _cached(function: Callable[..., Any], most: int | None) -> Callable[..., Any]:
    return lru_cache(most)(function)


def reduced_with_closures(value: object, kind: type) -> tuple[Any, ...]:
    """What `__reduce__` returns for a `value` of the class `kind`. Its closures may hold more of that class."""

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, kind):
                return object.__new__, (type(part),), vars(part)
            if isinstance(part, _CACHED_FUNCTION) and "<locals>" in part.__wrapped__.__qualname__:
                return _cached, (part.__wrapped__, part.cache_parameters()["maxsize"])
            return super().reducer_override(part)

    Pickler(stream := BytesIO()).dump(value)
    return pickle.loads, (stream.getvalue(),)
