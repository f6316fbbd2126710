"""Redraw the foraging page's pictures, after `./run foraging`:

python docs/images/foraging.py results/foraging
"""

import sys
from pathlib import Path

import gymnasium
import pandas as pd
from PIL import Image, ImageDraw, ImageOps

from forelearn.figures.style import styled
from forelearn.foraging import live
from forelearn.foraging.figures import draw
from forelearn.foraging.world import World

HERE = Path(__file__).parent


def animate(steps=120):
    env = gymnasium.make("forelearn/Foraging-v0", render_mode="rgb_array_list")
    life = live(env, "planner", steps)
    frames = []
    for step, (pixels, total) in enumerate(
        zip(env.render()[1:], life.reward.cumsum(), strict=True)
    ):
        frame = ImageOps.expand(Image.fromarray(pixels), (4, 4, 4, 24), "white")
        caption = f"step {step + 1}, reward so far {total:.0f}"
        ImageDraw.Draw(frame).text((8, frame.height - 20), caption, "black", font_size=14)
        frames.append(frame)
    frames[0].save(
        HERE / "foraging.gif", append_images=frames[1:], duration=150, loop=0, save_all=True
    )


def plot(folder):
    lives, actions = (pd.read_parquet(folder / f"{name}.parquet") for name in ("lives", "actions"))
    with styled():
        for name, stem in ("figure7", "foraging"), ("foraging_comparison", "foraging_comparison"):
            draw(name, lives, actions, World()).savefig(HERE / f"{stem}.png", dpi=130)


if __name__ == "__main__":
    animate()
    plot(Path(sys.argv[1]))
