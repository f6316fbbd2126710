"""Users' own objects, in skops' format. Parts that have a plain form are taken out of them."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from inspect import signature
from typing import Any

from forelearn.errors import InputError

PART = "forelearn part"
"""A dictionary with this one key stands for the part with that number."""
TRUSTED = {"numpy.dtype", "xgboost.sklearn.XGBClassifier", "xgboost.sklearn.XGBRegressor"}


def dump_foreign(value: Any, is_part: Callable[[Any], bool]) -> tuple[bytes, list[Any]]:
    """Return a skops file, and the parts that were taken out of it."""
    import skops.io

    parts: list[Any] = []

    def take_out(part: Any) -> dict[str, int] | None:
        if not is_part(part):
            return None
        parts.append(part)
        return {PART: len(parts) - 1}

    try:
        return skops.io.dumps(_replaced(value, take_out)), parts
    except TypeError as error:
        raise InputError(f"This model cannot be saved safely: {error}") from error


def load_foreign(content: bytes, parts: list[Any], trusted: Sequence[str]) -> Any:
    import skops.io

    def put_back(part: Any) -> Any:
        return parts[part[PART]] if isinstance(part, dict) and list(part) == [PART] else None

    loaded = skops.io.loads(content, trusted=[*TRUSTED, *trusted])
    for part in _parts(loaded):
        _add_new_parameters(part)
    return _replaced(loaded, put_back)


def unsafe_types(content: bytes, trusted: Sequence[str]) -> set[str]:
    import skops.io

    return set(skops.io.get_untrusted_types(data=content)) - TRUSTED - set(trusted)


def _add_new_parameters(part: Any) -> None:
    """Give an estimator from an earlier scikit-learn the defaults of the parameters added since."""
    from sklearn.base import BaseEstimator

    if isinstance(part, BaseEstimator):
        for name, each in signature(type(part)).parameters.items():
            if each.default is not each.empty and not hasattr(part, name):
                setattr(part, name, each.default)


def _replaced(root: Any, replacement: Callable[[Any], Any]) -> Any:
    """Copy `root`, with each part for which `replacement` gives something swapped for that."""
    swaps: dict[int, Any] = {}
    for part in _parts(root, inside=lambda part: id(part) not in swaps):
        if (swap := replacement(part)) is not None:
            swaps[id(part)] = swap
    return deepcopy(root, swaps)


def _parts(root: Any, inside: Callable[[Any], bool] = lambda part: True) -> Iterator[Any]:
    seen, waiting = set(), [root]
    while waiting:
        part = waiting.pop()
        if id(part) not in seen:
            seen.add(id(part))
            yield part
            if inside(part):
                waiting.extend(_children(part))


def _children(part: Any) -> Iterator[Any]:
    if isinstance(part, list | tuple):
        yield from part
    elif isinstance(part, dict):
        yield from part.values()
    elif not isinstance(part, type):
        yield from getattr(part, "__dict__", {}).values()
