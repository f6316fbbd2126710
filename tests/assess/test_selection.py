import numpy as np
import pytest

from forelearn.assess.changepoints import Change
from forelearn.assess.comparison import Diagnostics, Fold
from forelearn.assess.selection import select
from forelearn.embeddings.auto.finding import Finding


@pytest.mark.parametrize(
    ("later_loss", "n_train", "chosen"),
    [(0.5, 400, "recent"), (2, 400, "auto"), (2, 250, "recent")],
)
def test_a_window_must_keep_its_lead_on_all_the_known_rows_after_it(later_loss, n_train, chosen):
    """The window halves the loss on the 50 rows after the cutoff at row 200."""
    change = Change(40, 40, None)
    diagnostics = Diagnostics(n_train, Finding(), change, 0.0, change)
    losses = {"constant": np.full(200, 9), "no_time": np.full(200, 9), "auto": np.ones(200)}
    losses["recent"] = np.where(np.arange(200) < 50, 0.5, later_loss)
    rows, predictions = np.ones(50, bool), dict.fromkeys(losses, np.zeros(50))
    fold = Fold(diagnostics, 200, 50, 200, 40, rows, predictions, {"rmse": losses})
    assert select([fold], diagnostics, "rmse") == chosen
