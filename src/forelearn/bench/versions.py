"""The installed versions of libraries."""

import platform
import re
from functools import cache
from importlib.metadata import PackageNotFoundError, requires, version


@cache
def installed_version(distribution: str) -> str | None:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None


def dependencies() -> dict[str, str]:
    """Return the version of each library that we depend on, or can, and that is installed."""
    for_development = re.compile("extra == .(benchmarks|docs|test)")
    wanted = [line for line in requires("forelearn") or [] if not for_development.search(line)]
    names = dict.fromkeys(re.split(r"[^\w.-]", line)[0] for line in wanted)
    return {name: found for name in names if (found := installed_version(name))}


def package_versions() -> dict[str, str]:
    return {"python": platform.python_version(), "forelearn": version("forelearn")} | dependencies()
