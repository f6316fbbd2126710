"""Users' own objects, in skops' format. Built-in parts inside them are serialised separately."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from typing import Any

from forelearn.errors import InputError

PLACEHOLDER = "forelearn part"
"""A dictionary with only this key is a placeholder, whose value is the index of a built-in part."""
TRUSTED = {"numpy.dtype", "xgboost.sklearn.XGBClassifier", "xgboost.sklearn.XGBRegressor"}


def dump_user_object(value: Any, is_built_in: Callable[[Any], bool]) -> tuple[bytes, list[Any]]:
    """Return a skops file with placeholders, and the built-in parts that they replace."""
    import skops.io

    parts: list[Any] = []

    def to_placeholder(part: Any) -> dict[str, int] | None:
        if not is_built_in(part):
            return None
        parts.append(part)
        return {PLACEHOLDER: len(parts) - 1}

    try:
        return skops.io.dumps(_copy_replacing(value, to_placeholder)), parts
    except TypeError as error:
        raise InputError(f"This model cannot be saved safely: {error}") from error


def load_user_object(content: bytes, parts: list[Any], trusted: Sequence[str]) -> Any:
    import skops.io
    from sklearn.exceptions import InconsistentVersionWarning

    def from_placeholder(part: Any) -> Any:
        is_placeholder = isinstance(part, dict) and list(part) == [PLACEHOLDER]
        return parts[part[PLACEHOLDER]] if is_placeholder else None

    # `VersionCheck` replaces this warning with a test.
    with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):
        loaded = skops.io.loads(content, trusted=[*TRUSTED, *trusted])
    return _copy_replacing(loaded, from_placeholder)


def untrusted_types(content: bytes, trusted: Sequence[str]) -> set[str]:
    import skops.io

    return set(skops.io.get_untrusted_types(data=content)) - TRUSTED - set(trusted)


def walk(root: Any, descend: Callable[[Any], bool] = lambda part: True) -> Iterator[Any]:
    """Yield each object that is reachable from `root` once, depth first."""
    visited, stack = set(), [root]
    while stack:
        part = stack.pop()
        if id(part) not in visited:
            visited.add(id(part))
            yield part
            if descend(part):
                stack.extend(_children(part))


def _children(part: Any) -> Iterator[Any]:
    if isinstance(part, list | tuple):
        yield from part
    elif isinstance(part, dict):
        yield from part.values()
    elif not isinstance(part, type):
        yield from getattr(part, "__dict__", {}).values()


def _copy_replacing(root: Any, replacement: Callable[[Any], Any]) -> Any:
    """Deep-copy `root`, replacing each part for which `replacement` does not return None."""
    memo: dict[int, Any] = {}
    for part in walk(root, descend=lambda part: id(part) not in memo):
        if (substitute := replacement(part)) is not None:
            memo[id(part)] = substitute
    return deepcopy(root, memo)
