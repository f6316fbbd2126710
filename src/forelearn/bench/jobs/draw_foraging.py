"""Draw one figure of the foragers from their summary tables."""

from pathlib import Path

from forelearn.bench.figures.names import with_variants
from forelearn.figures.style import save, styled
from forelearn.foraging import figures
from forelearn.foraging.kinds import WORLDS, describe_world
from forelearn.plugins import load_class
from forelearn.results import read_provenance, read_results


def draw_foraging(lives: Path, actions: Path, png: Path) -> None:
    provenance = read_provenance(lives)
    ran = provenance["settings"]
    world = load_class(ran.get("world_class", WORLDS["track"]))(**ran["world"])
    tables = [with_variants(read_results(path), "agent", provenance) for path in (lives, actions)]
    with styled():
        figure = figures.draw(png.stem, tables[0], tables[1], world)
        save(
            figure,
            png.with_suffix(""),
            f"{figures.CAPTIONS[png.stem]} World: {describe_world(ran)}.",
        )
