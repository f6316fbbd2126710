import numpy as np
import pytest

from forelearn.assess.changes import Change
from forelearn.assess.choice import choose
from forelearn.assess.trials import Signs, Trial
from forelearn.embeddings.auto.finding import Finding


@pytest.mark.parametrize(
    ("later_loss", "known", "chosen"), [(0.5, 400, "recent"), (2, 400, "auto"), (2, 250, "recent")]
)
def test_a_window_must_keep_its_lead_on_all_the_known_rows_after_it(later_loss, known, chosen):
    """The window halves the loss on the 50 rows after the cutoff at row 200."""
    change = Change(40, 40, None)
    signs = Signs(known, Finding(), change, 0.0, change)
    losses = {"constant": np.full(200, 9), "no_time": np.full(200, 9), "auto": np.ones(200)}
    losses["recent"] = np.where(np.arange(200) < 50, 0.5, later_loss)
    rows, outputs = np.ones(50, bool), dict.fromkeys(losses, np.zeros(50))
    trial = Trial(signs, 200, 50, 200, 40, rows, outputs, {"rmse": losses})
    assert choose([trial], signs, "rmse") == chosen
