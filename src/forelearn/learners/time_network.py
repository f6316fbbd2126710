"""The network and the loss of Gradient Interpolation."""

from typing import Any, Protocol

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torch.nn import functional

TIME_FEATURES, PERIODIC_FEATURES, TRIED_STEPS = 8, 6, 4


class Hyperparameters(Protocol):
    hidden: int
    strength: float
    reach: float
    latest: float
    epochs: int
    rate: float
    weight_decay: float


class TimeRelu(nn.Module):
    """A leaky ReLU whose threshold, lower slope and offset depend on the time."""

    def __init__(self, width: int) -> None:
        super().__init__()
        last = nn.Linear(width, 3 * width)
        for parameter in last.parameters():  # So it starts as a plain ReLU.
            nn.init.zeros_(parameter)
        self.shape = nn.Sequential(nn.Linear(TIME_FEATURES, width), nn.Tanh(), last)

    def forward(self, x: Tensor, time: Tensor) -> Tensor:
        threshold, slope, offset = self.shape(time).chunk(3, dim=1)
        return torch.maximum(x, threshold) + slope * (x - threshold).clamp(max=0) + offset


class TimeNetwork(LightningModule):
    """The time is the last column of `t`. Any others count as inputs."""

    def __init__(self, inputs: int, outputs: int, settings: Hyperparameters) -> None:
        super().__init__()
        self.settings, width = settings, settings.hidden
        self.time2vec = nn.Linear(1, TIME_FEATURES)
        nn.init.normal_(self.time2vec.weight[-PERIODIC_FEATURES:], std=3.0)
        self.layers = nn.ModuleList(
            [nn.Linear(inputs + TIME_FEATURES, width), nn.Linear(width, width)]
        )
        self.activations = nn.ModuleList([TimeRelu(width), TimeRelu(width)])
        self.head = nn.Linear(width, outputs)

    def forward(self, x: Tensor, t: Tensor) -> Tensor:
        linear = self.time2vec(t[:, -1:])
        time = torch.cat(
            [linear[:, :-PERIODIC_FEATURES], linear[:, -PERIODIC_FEATURES:].sin()], dim=1
        )
        # Inputs come scaled to the unit interval, and train faster around zero.
        hidden = torch.cat([4 * x.flatten(1) - 2 * (x.ndim == 2), t[:, :-1], time], dim=1)
        for layer, activation in zip(self.layers, self.activations, strict=True):
            hidden = activation(layer(hidden), time)
        return self.head(hidden)

    def tangent(self, x: Tensor, t: Tensor, step: Tensor) -> Tensor:
        """Return F(x, t - step) + step dF/dt(x, t - step), by a central difference."""
        move = functional.pad(torch.ones_like(t[:, -1:]), (t.shape[1] - 1, 0))
        before, after = self(
            torch.cat([x, x]), torch.cat([t - (step + h) * move for h in (0.01, -0.01)])
        ).chunk(2)
        return (before + after) / 2 + step * (after - before) / 0.02

    def training_step(self, batch: tuple[Tensor, ...]) -> Tensor | None:
        (x, t, y), settings = batch, self.settings
        if 3 * self.current_epoch < 2 * settings.epochs:
            return _loss(self(x, t), y)
        if not (latest := t[:, -1] >= 1 - settings.latest).any():
            return _loss(self(x, t), y)
        x, t, y = x[latest], t[latest], y[latest]
        with torch.no_grad():  # The step is one number, so trying a few finds the worst.
            steps = settings.reach * (2 * torch.rand(TRIED_STEPS, device=self.device) - 1)
            worst = max(steps, key=lambda step: float(_loss(self.tangent(x, t, step), y)))
        return _loss(self(x, t), y) + settings.strength * _loss(self.tangent(x, t, worst), y)

    def configure_optimizers(self) -> Any:
        settings = self.settings
        adam = torch.optim.Adam(
            self.parameters(), settings.rate, weight_decay=settings.weight_decay
        )
        return [adam], [torch.optim.lr_scheduler.MultiStepLR(adam, [2 * settings.epochs // 3], 0.3)]


def _loss(outputs: Tensor, y: Tensor) -> Tensor:
    if y.is_floating_point():
        return functional.mse_loss(outputs.ravel(), y)
    return functional.cross_entropy(outputs, y)
