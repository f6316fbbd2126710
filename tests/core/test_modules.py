"""A user's torch module as a learner."""

from dataclasses import fields, replace

import numpy as np
import pytest
import torch
from pytorch_lightning import LightningModule
from pytorch_lightning.callbacks import EarlyStopping
from torch import nn

from forelearn.contracts import check_learner
from forelearn.embeddings import Fourier, NoTime
from forelearn.errors import InputError
from forelearn.fitting import Method
from forelearn.learners import as_learner, bgd, module_training
from forelearn.learners.module import ModuleLearner
from forelearn.learners.replay import replayed
from forelearn.processes import Homogeneous, Periodic
from forelearn.weightings import Window

ROWS = Periodic(period=4, steps=200).rows(Homogeneous(), 0)


class Net(nn.Module):
    steps_left = np.inf

    def __init__(self, x_size, t_size, outputs, width=16, activation=nn.Tanh):
        super().__init__()
        hidden = [nn.Linear(x_size + t_size, width), nn.Dropout(0.1), activation()]
        self.layers = nn.Sequential(*hidden, nn.Linear(width, outputs))

    def forward(self, x, t):
        Net.steps_left -= self.training
        if Net.steps_left < 0:
            raise MemoryError
        return self.layers(torch.cat([x, t], dim=1))


class Lit(Net, LightningModule):
    def training_step(self, batch):
        x, t, y = batch
        self.log("rows", len(y))
        return nn.functional.cross_entropy(self(x, t), 1 - y)

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.05)


def fit(cls=Net, rows=ROWS, **settings):
    return Method(Fourier(size=4), as_learner(cls)(**{"rate": 0.05, "epochs": 20} | settings)).fit(
        rows[:128]
    )


def test_it_learns_from_time_and_keeps_its_loss_curve():
    predictor = fit()
    assert (predictor.decide(ROWS.X, ROWS.t) == ROWS.y).all()
    assert len(predictor.model.losses) == 20
    assert predictor.model.losses[-1] < 0.1 < predictor.model.losses[0]


def test_a_lightning_module_keeps_its_own_training():
    assert (fit(Lit).decide(ROWS.X, ROWS.t) == 1 - ROWS.y).all()
    assert not as_learner(Lit).accepts_weights


def test_its_plain_parameters_are_settings():
    names = {field.name for field in fields(as_learner(Net))}
    assert names - {field.name for field in fields(ModuleLearner)} == {"width"}


def test_regression_is_in_the_targets_units():
    rows = replace(ROWS, y=1e6 + 1e3 * ROWS.X[:, 0], n_classes=0)
    assert fit(rows=rows).predict(rows.X, rows.t) == pytest.approx(rows.y, abs=600)


def test_images_and_raw_time_arrive_in_their_shapes():
    class Spy(nn.Linear):
        def __init__(self, x_shape, t_size):
            super().__init__(1, 2)
            assert (x_shape, t_size) == ((3, 2, 2), 1)

        def forward(self, x, t):
            assert torch.equal(x[:, 2, 1, 0], 12 * t[:, 0] + 10)
            return super().forward(t)

    rows = replace(ROWS, X=np.arange(2400.0).reshape(200, 12), input_shape=(3, 2, 2))
    learner = as_learner(Spy)(raw_time=True, epochs=1)
    assert Method(NoTime(), learner, Window(length=50)).fit(rows).predict(rows.X, rows.t).shape == (
        200,
        2,
    )


def test_a_broken_fit_resumes_and_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    unbroken = fit(epochs=6)
    monkeypatch.setenv("FORELEARN_CHECKPOINTS", str(tmp_path))
    monkeypatch.setattr(module_training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Net, "steps_left", 4 * 4 + 2)
    with pytest.raises(MemoryError):
        fit(epochs=6)
    for Net.steps_left in (2 * 4, 0):
        resumed = fit(epochs=6)
        assert resumed.model.losses == unbroken.model.losses
        assert np.array_equal(resumed.predict(ROWS.X, ROWS.t), unbroken.predict(ROWS.X, ROWS.t))


class Monitored(Lit):
    """Its metric stops improving after two epochs."""

    def __init__(self, x_size, t_size, outputs, activation=nn.Tanh):
        super().__init__(x_size, t_size, outputs, activation=activation)
        self.save_hyperparameters()

    def on_train_epoch_end(self):
        self.log("metric", float(max(1 - self.current_epoch, 0)))
        self.last_rate = self.optimizers().param_groups[0]["lr"]

    def configure_callbacks(self):
        return [EarlyStopping("metric", patience=4)]

    def configure_optimizers(self):
        adam = super().configure_optimizers()
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(adam, factor=0.5, patience=0)
        return {"optimizer": adam, "lr_scheduler": {"scheduler": plateau, "monitor": "metric"}}


def test_logged_metrics_drive_schedulers_and_early_stopping():
    model = fit(Monitored).model
    assert (len(model.losses), model.module.last_rate) == (6, 0.05 / 2**3)


def test_a_module_with_a_class_among_its_hyperparameters_resumes(tmp_path, monkeypatch):
    unbroken = fit(Monitored)
    monkeypatch.setenv("FORELEARN_CHECKPOINTS", str(tmp_path))
    monkeypatch.setattr(module_training, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Net, "steps_left", 4 * 4 + 2)
    with pytest.raises(MemoryError):
        fit(Monitored)
    Net.steps_left = 2 * 4
    assert fit(Monitored).model.losses == unbroken.model.losses


def test_it_keeps_the_contract_and_leaves_torchs_seed_alone():
    state = torch.get_rng_state()
    check_learner(as_learner(Net)(epochs=1))
    assert torch.equal(torch.get_rng_state(), state)


def test_a_wrong_output_names_the_network():
    class Flat(Net):
        def forward(self, x, t):
            return super().forward(x, t)[:, 0]

    with pytest.raises(InputError, match=r"network Flat must give a tensor shaped \(3, 2\)"):
        fit(Flat)


def test_replay_passes_over_the_latest_rows():
    assert replayed(5, 2, 2).tolist()[-4:] == [[0, 1], [2, 3], [1, 2], [3, 4]]


def test_bayesian_descent_agrees_with_sampling_the_weights_themselves():
    rng, samples = np.random.default_rng(0), 200_000
    X, targets = rng.normal(size=(2, 2)), np.eye(2)
    means = [rng.normal(size=shape) for shape in [(3, 3), (4, 2)]]
    variances = [np.full_like(mean, 0.25) for mean in means]
    slopes = bgd.expected_gradients(means, variances, X, targets, samples, rng)

    noises = [torch.tensor(rng.normal(size=(samples, *mean.shape))) for mean in means]
    first, second = weights = [
        (torch.tensor(mean) + 0.5 * noise).requires_grad_()
        for mean, noise in zip(means, noises, strict=True)
    ]
    hidden = (torch.tensor(X) @ first[:, :-1] + first[:, -1:]).relu()
    logits = hidden @ second[:, :-1] + second[:, -1:]
    (-(logits.log_softmax(dim=2) * torch.tensor(targets)).sum()).backward()
    for mean, variance, slope, weight, noise in zip(
        means, variances, slopes, weights, noises, strict=True
    ):
        half = 0.5 * (weight.grad * noise).mean(dim=0).numpy() / 2
        expected = mean - 0.25 * weight.grad.mean(dim=0).numpy(), 0.5 * (np.hypot(1, half) - half)
        bgd.update_posterior(mean, variance, *slope)
        np.testing.assert_allclose((mean, np.sqrt(variance)), expected, atol=0.004)
