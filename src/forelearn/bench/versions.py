"""The installed versions of libraries."""

import platform
import re
import sys
from functools import cache
from importlib.metadata import PackageNotFoundError, packages_distributions, requires, version


@cache
def installed_version(distribution: str) -> str | None:
    try:
        return version(distribution)
    except PackageNotFoundError:
        return None


def distributions_of(packages: set[str]) -> set[str]:
    """Return the installed distributions that provide these loaded packages."""
    specs = {name: str(getattr(sys.modules.get(name), "__spec__", "")) for name in packages}
    installed = {name for name, spec in specs.items() if "-packages" in spec} - {"forelearn"}
    if all(map(installed_version, installed)):  # The full search takes about a second.
        return installed
    providers = packages_distributions()
    return {name for package in installed for name in providers.get(package, [])}


def dependencies() -> dict[str, str]:
    """Return the version of each library that we depend on, or can, and that is installed."""
    for_development = re.compile("extra == .(benchmarks|docs|test)")
    wanted = [line for line in requires("forelearn") or [] if not for_development.search(line)]
    names = dict.fromkeys(re.split(r"[^\w.-]", line)[0] for line in wanted)
    return {name: found for name in names if (found := installed_version(name))}


def package_versions() -> dict[str, str]:
    return {"python": platform.python_version(), "forelearn": version("forelearn")} | dependencies()
