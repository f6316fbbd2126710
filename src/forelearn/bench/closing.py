"""The lines with which a run ends: how the claims fared, and where the results are."""

import csv
from collections import Counter
from pathlib import Path

from forelearn.bench.wording import counted
lazy from forelearn.bench.plan import Plan

NAMED_CLAIMS = 3


def closing_lines(plan: Plan, home: Path) -> list[str]:
    full, quick = plan.config.full.folder, plan.config.quick.folder
    asked = {full: plan.asked - {"quick"}, quick: plan.asked & {"quick"}}
    lines = []
    for folder, targets in asked.items():
        if not ((targets or plan.redrawing) and (folder / "report.html").exists()):
            continue
        if folder == full and (folder / "claims.csv").exists():
            lines += claim_lines(folder / "claims.csv", home)
        elif targets and folder == quick:
            lines += ["These small studies judge no claims; the target `paper` does."]
        studies = sorted(targets & {*plan.config.full.names})
        lines += [f"The tables are in {shown_path(folder / name, home)}" for name in studies]
        lines += [f"The report is {shown_path(folder / 'report.html', home)}"]
    return lines


def claim_lines(path: Path, home: Path) -> list[str]:
    with path.open(encoding="utf-8", newline="") as file:
        claims = list(csv.DictReader(file))
    if not claims:
        return []
    verdicts = Counter(claim["verdict"] for claim in claims)
    holding, unmeasured = verdicts["holds"], verdicts["not measured"]
    score = f"{holding} of {counted(len(claims), 'claim')} {'holds' if holding == 1 else 'hold'}"
    score += f", {unmeasured} not measured" * bool(unmeasured)
    lines = [f"{score}; see {shown_path(path, home)}"]
    failing = [claim["claim"] for claim in claims if claim["verdict"] == "does not hold"]
    if len(failing) <= NAMED_CLAIMS:
        return lines + [f"  Does not hold: {claim}" for claim in failing]
    everything = Counter(_source(claim["claim"]) for claim in claims)
    shares = (f"{n} of {everything[s]} on {s}" for s, n in Counter(map(_source, failing)).items())
    return [*lines, f"  Those that do not: {', '.join(shares)}"]


def _source(claim: str) -> str:
    """Return what a claim starts with, such as "Fig. 7"."""
    return claim.partition(": ")[0] if ": " in claim else "your studies"


def shown_path(path: Path, home: Path) -> str:
    """Spell a path so that it opens from the folder where the command was typed."""
    path = path.absolute()
    return str(path.relative_to(home) if path.is_relative_to(home) else path)
