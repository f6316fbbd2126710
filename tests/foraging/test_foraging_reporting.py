import io

import pandas as pd
import pytest

from forelearn.errors import InputError
from forelearn.figures.style import styled
from forelearn.foraging.figures import CAPTIONS, draw
from forelearn.foraging.lives import summarise_lives
from forelearn.foraging.references import Random
from forelearn.foraging.world import World


def tables(agents, world, steps, seeds=3):
    parts = {name: summarise_lives(a, world, steps, range(seeds)) for name, a in agents.items()}
    return [
        pd.concat([pair[i].assign(agent=name) for name, pair in parts.items()], ignore_index=True)
        for i in (0, 1)
    ]


@pytest.mark.parametrize(
    ("labels", "world", "steps", "stems"),
    [
        (["$mine$"], World(length=40, patches=(0, 39, 20)), 1, 2),
        (["planner", "repaired_uniform"], World(), 150, 3),
    ],
)
def test_any_agents_and_lives_can_be_drawn(labels, world, steps, stems):
    lives, actions = tables(dict.fromkeys(labels, Random()), world, steps)
    with styled():
        figures = [draw(name, lives, actions, world) for name in list(CAPTIONS)[:stems]]
        for figure in figures:
            figure.savefig(io.BytesIO(), dpi=30)
    assert [len(figure.axes) for figure in figures] == [3, 4, 2][:stems]


@pytest.mark.parametrize(
    ("name", "cause"), [("figure8", "unknown figure"), ("foraging_comparison", "repaired_uniform")]
)
def test_a_figure_that_cannot_be_drawn_is_refused(name, cause):
    with pytest.raises(InputError, match=cause):
        draw(name, *tables({"random": Random()}, World(), 1), World())


def test_figure_7_shows_the_median_and_the_median_life():
    lives, actions = tables({"random": Random()}, World(), 100, seeds=5)
    with styled():
        axes = draw("figure7", lives, actions, World()).axes
    assert axes[0].lines[0].get_ydata() == pytest.approx(lives.groupby("step").gap.median())
    seed = lives[lives.step == 100].sort_values(["gap", "seed"]).seed.iloc[2]
    keys = [key.get_facecolor() for key in axes[-1].get_legend().get_patches()]
    shown = [keys.index(tuple(colour)) for colour in axes[-1].collections[0].get_facecolors()]
    assert shown == list(actions[actions.seed == seed].action)
