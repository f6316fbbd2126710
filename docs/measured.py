"""Put the studies' results into the manual: `python docs/measured.py [RESULTS]`.

It rewrites the tables and pictures of each study that has run in that folder, by default `results`.
The sentences around them are for you to check.
"""

import re
import sys
from pathlib import Path

import gymnasium
import numpy as np
from PIL import Image, ImageDraw, ImageOps

from forelearn.bench.real.ranking import mean_errors
from forelearn.foraging import live
from forelearn.results import read_results
from forelearn.summary import leaderboard, over_seeds

DOCS = Path(__file__).parent
PICTURES = {"figure2": "figure2", "frontier": "frontier", "drift": "drift", "images": "images"}
PICTURES |= {"figure7": "foraging", "foraging_comparison": "foraging_comparison"}
PICTURES |= {"refit": "refit", "feedback": "feedback"}
FRONTIER = {
    "auto + auto": "`auto`",
    "terms + none": "`terms`",
    "one_pass + none": "`one_pass`",
    "mlp + fourier": "MLP + Fourier",
    "gbt + fourier": "boosting + Fourier",
}
IMAGES = {
    "mlp": "MLP + Fourier",
    "cnn": "CNN + Fourier",
    "default": "forelearn's default",
    "ftl": "FTL",
    "replay_sgd": "online SGD",
    "bgd": "Bayesian gradient descent",
}
PUBLISHED_GAPS = {"retrospective": "1.2", "prospective": "0.18", "prospective_time": "0"}


def rewrite(page, start, rows):
    """Replace the rows of the page's table whose header starts so."""
    body = "".join(f"| {' | '.join(map(str, row))} |\n" for row in rows)
    table = rf"({re.escape(start)}.*\n.*\n)(\|.*\n)*"
    text, found = re.subn(table, lambda old: old[1] + body, (DOCS / page).read_text())
    assert found == 1, f"{page} has {found} tables that start with {start}"
    (DOCS / page).write_text(text)


def with_entrant(frame):
    return frame.assign(entrant=frame["learner"] + " + " + frame["embedding"])


def frontier(risks):
    board, curves = with_entrant(leaderboard(risks)), with_entrant(over_seeds(risks))
    rows = []
    for process, entrants in board.groupby("process", sort=False):
        times = entrants.set_index("entrant")["settling_time"].reindex(FRONTIER)
        cutoffs = curves.loc[curves["process"] == process, "cutoff"]
        cells = ["" if np.isnan(t) else "never" if np.isinf(t) else f"{t:,.0f}" for t in times]
        if any(cells) and process != "random_switch":
            rows.append([f"`{process}`", f"{cutoffs.min():,} to {cutoffs.max():,}", *cells])
    rewrite("frontier.md", "| process | grid", rows)

    rows = []
    for (process, cutoff), point in curves.groupby(["process", "cutoff"], sort=False):
        risk = point.set_index("entrant")["median"]
        best = risk.drop(["auto + auto", "terms + none"], errors="ignore").nsmallest(1)
        for rival, lower in best.items():
            if (ours := risk.get("auto + auto", 0)) > lower + 0.01:
                other = f"{lower:.2f}, {FRONTIER.get(rival, rival)}"
                rows.append([f"`{process}`", f"{cutoff:,}", f"{ours:.2f}", other])
    rewrite("frontier.md", "| process | cutoff", rows)


def images(risks):
    shown = over_seeds(risks).query("cutoff in [520, 2020, 5020]")
    wide = shown.pivot(index="learner", columns=["process", "cutoff"], values="median")
    wide = wide[["independent", "dependent"]].reindex(IMAGES).rename(index=IMAGES)
    rewrite("images.md", "| entrant | independent", wide.map("{:.2f}".format).itertuples())


def foraging(lives):
    rows = []
    for agent, life in lives.groupby("agent", sort=False):
        last = life[life["step"] == life["step"].max()]
        gaps = np.sort(last["gap"])
        medians = np.median(np.random.default_rng(0).choice(gaps, (4000, len(gaps))), axis=1)
        low, high = np.quantile(medians, [0.025, 0.975])
        about = [f"`{agent}`", f"{last['step'].max():,}", PUBLISHED_GAPS.get(agent, "")]
        gap = f"{np.median(gaps):z.2f} [{low:z.2f}, {high:z.2f}]"
        regret = float(f"{last['regret'].median():.3g}")
        if agent not in {"random", "optimal"}:
            rows.append([*about, gap, np.sum(gaps <= 0.05), f"{regret:z,.0f}"])
    rewrite("foraging.md", "| Agent | Steps", rows)
    animate_planner()


def lead_over_chronos(errors):
    """docs/real.md quotes this. `benchmarks/real.py` writes the rest of that page."""
    wide = mean_errors(errors).reindex(columns=["forelearn", "chronos2"]).dropna()
    if len(logs := np.log(wide["forelearn"] / wide["chronos2"])):
        rest = np.exp(logs.drop(logs.idxmin()).mean())
        print(f"Without {logs.idxmin()}, the default has {rest:.2f} times Chronos-2's error")


def animate_planner(steps=120):
    env = gymnasium.make("forelearn/Foraging-v0", render_mode="rgb_array_list")
    totals = live(env, "planner", steps).reward.cumsum()
    frames = []
    for step, (pixels, total) in enumerate(zip(env.render()[1:], totals, strict=True)):
        frame = ImageOps.expand(Image.fromarray(pixels), (4, 4, 4, 24), "white")
        caption = f"step {step + 1}, reward so far {total:.0f}"
        ImageDraw.Draw(frame).text((8, frame.height - 20), caption, "black", font_size=14)
        frames.append(frame)
    path = DOCS / "images" / "foraging.gif"
    frames[0].save(path, append_images=frames[1:], duration=150, loop=0, save_all=True)


def main(results):
    # The target `paper` runs too few agents for the foraging page.
    every_agent = (results / "figures" / "foraging_comparison.png").exists()
    for table, write in [("risks", frontier), ("risks", images), ("lives", foraging)]:
        path = results / write.__name__ / f"{table}.parquet"
        if path.exists() and (every_agent or write is not foraging):
            write(read_results(path))
            print(f"Rewrote docs/{write.__name__}.md")
    if (path := results / "real" / "errors.parquet").exists():
        lead_over_chronos(read_results(path))
    for figure, name in PICTURES.items():
        path = results / "figures" / f"{figure}.png"
        if path.exists() and (every_agent or name != "foraging"):
            with Image.open(path) as image:
                image.thumbnail((1400, 1400))
                image.convert("RGB").quantize(256).save(DOCS / f"images/{name}.png", optimize=True)
            print(f"Redrew docs/images/{name}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "results"))
