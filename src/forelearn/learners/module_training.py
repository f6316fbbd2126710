"""Training one user's module under Lightning, with its loss curve and checkpoints."""

import hashlib
import math
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.callbacks import Checkpoint
from torch import Tensor
from torch.nn import functional

from forelearn.errors import InputError
from forelearn.files import atomic
from forelearn.learners.base import Model, Past, chosen_accelerator
from forelearn.learners.lightning import run_trainer
from forelearn.learners.training_run import target_scale
from forelearn.rows import Array

CHECKPOINT_SECONDS = 30.0
INFERENCE_BATCH = 512


class Hyperparameters(Protocol):
    epochs: int
    batch_size: int
    rate: float
    weight_decay: float
    raw_time: bool

    @property
    def optimizer(self) -> str: ...

    def module(self, x_shape: tuple[int, ...], x_size: int, t_size: int, outputs: int) -> Any: ...


@dataclass
class Inputs:
    """Splits a row's features into the module's two arguments."""

    shape: tuple[int, ...]
    raw_time: bool

    def __call__(self, X: Array, t: Array) -> tuple[Tensor, Tensor]:
        size = math.prod(self.shape)
        timing = np.column_stack([X[:, size:], *[t] * self.raw_time])
        x = torch.tensor(X[:, :size], dtype=torch.float32).reshape(len(X), *self.shape)
        return x, torch.tensor(timing, dtype=torch.float32)


@dataclass
class TrainedModule(Model):
    module: torch.nn.Module
    inputs: Inputs
    target_scale: tuple[float, float] | None
    """In regression, the mean and standard deviation that standardised the target."""
    losses: list[float]
    """The mean training loss of each epoch."""

    @property
    def diverged(self) -> bool:
        return not all(parameter.isfinite().all() for parameter in self.module.parameters())

    def predict(self, X: Array, t: Array) -> Array:
        with torch.no_grad():
            pieces = zip(*(part.split(INFERENCE_BATCH) for part in self.inputs(X, t)), strict=True)
            outputs = torch.cat([self.module(*piece) for piece in pieces]).double()
        if self.target_scale is None:
            return outputs.softmax(dim=1).numpy()
        return self.target_scale[0] + self.target_scale[1] * outputs.numpy().ravel()


class Fitting(LightningModule):
    """The training code that a plain module lacks."""

    def __init__(self, module: torch.nn.Module, optimiser: Callable[[], Any]) -> None:
        """`optimiser` is called once the module is on its device."""
        super().__init__()
        self.module, self.optimiser = module, optimiser

    def training_step(self, batch: tuple[Tensor, ...]) -> Tensor:
        x, t, y, *weight = batch
        if y.is_floating_point():
            losses = (self.module(x, t).ravel() - y) ** 2
        else:
            losses = functional.cross_entropy(self.module(x, t), y, reduction="none")
        return (losses * weight[0] if weight else losses).mean()

    def configure_optimizers(self) -> Any:
        return self.optimiser()


def _optimiser(module: torch.nn.Module, settings: Hyperparameters) -> Any:
    if _has_own(module, "configure_optimizers"):
        return module.configure_optimizers()  # type: ignore[operator]
    shared: Any = {"lr": settings.rate, "weight_decay": settings.weight_decay}
    if settings.optimizer == "adam":
        return torch.optim.Adam(module.parameters(), **shared)
    return torch.optim.SGD(module.parameters(), momentum=0.9, nesterov=True, **shared)


def _has_own(module: torch.nn.Module, name: str) -> bool:
    inherited = getattr(LightningModule, name)
    return getattr(type(module), name, inherited) is not inherited


class Epochs(Checkpoint):
    """Shuffled batches, the loss curve and checkpoints.

    Each epoch seeds its own random numbers, so a resumed fit ends as an unbroken one would. As a
    `Checkpoint`, it runs after the module's own callbacks, such as early stopping.
    """

    def __init__(self, tensors: list[Tensor], size: int, seed: int, file: Path | None) -> None:
        self.tensors, self.size, self.seed, self.file = tensors, size, seed, file
        self.losses: list[float] = []
        self.running: list[Tensor] = []
        self.saved_at = time.monotonic()
        self.metrics: dict[str, Tensor] = {}

    def __len__(self) -> int:
        # As in the paper, the last partial batch is dropped, unless it is the only one.
        return max(len(self.tensors[0]) // self.size, 1)

    def __iter__(self) -> Iterator[tuple[Tensor, ...]]:
        rng = np.random.default_rng([self.seed, len(self.tensors[0]), len(self.losses)])
        torch.manual_seed(rng.integers(2**62))
        order = torch.from_numpy(rng.permutation(len(self.tensors[0])))
        for rows in order.split(self.size)[: len(self)]:
            yield tuple(tensor[rows] for tensor in self.tensors)

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, *batch: Any) -> None:
        loss = outputs.get("loss") if isinstance(outputs, dict) else outputs
        self.running.append(torch.tensor(math.nan) if loss is None else loss.detach())

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.losses.append(float(torch.stack(self.running).mean()))
        self.running = []
        # A finished fit is kept too, unless it is so quick that it may as well be done again.
        finished = len(self.losses) == trainer.max_epochs
        due = CHECKPOINT_SECONDS / 30 if finished else CHECKPOINT_SECONDS
        # After an early stop, a resumed fit would go on training.
        if self.file and not trainer.should_stop and time.monotonic() - self.saved_at >= due:
            self.metrics = dict(trainer.callback_metrics)
            with atomic(self.file) as unfinished:
                trainer.save_checkpoint(unfinished)
            self.saved_at = time.monotonic()

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        """Lightning steps `ReduceLROnPlateau` after a checkpoint, and not again on resuming."""
        for config in trainer.lr_scheduler_configs:
            due = config.interval == "epoch" and len(self.losses) % config.frequency == 0
            if due and config.reduce_on_plateau and config.monitor in self.metrics:
                config.scheduler.step(self.metrics[config.monitor])  # type: ignore[arg-type]

    def state_dict(self) -> dict[str, Any]:
        return {"losses": self.losses, "metrics": self.metrics}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.losses, self.metrics = state_dict["losses"], state_dict["metrics"]


def fit_module(settings: Hyperparameters, past: Past) -> Model:
    rows, scale = past.rows, target_scale(past)
    kept = math.prod(rows.input_shape) <= rows.X.shape[1]
    inputs = Inputs(rows.input_shape if kept else rows.X.shape[1:], settings.raw_time)
    x, t = inputs(rows.X, rows.t)
    if scale is None:
        y = torch.tensor(rows.y, dtype=torch.long)
    else:
        y = torch.tensor((rows.y - scale[0]) / scale[1], dtype=torch.float32)
    weight = [] if past.weight is None else [torch.tensor(past.weight, dtype=torch.float32)]
    file = _checkpoint_file(settings, past)
    epochs = Epochs([x, t, y, *weight], settings.batch_size, past.seed, file)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(past.seed)
        module = settings.module(
            inputs.shape, math.prod(inputs.shape), t.shape[1], rows.n_classes or 1
        )
        _check_outputs(module, x[:3], t[:3], rows.n_classes)
        trained = module
        if not _has_own(module, "training_step"):
            trained = Fitting(module, partial(_optimiser, module, settings))
        resumed = file if file and file.exists() else None
        run_trainer(trained, epochs, chosen_accelerator(), settings.epochs, [epochs], resumed)
    module.zero_grad()
    return TrainedModule(module.cpu().eval(), inputs, scale, epochs.losses)


def _check_outputs(module: torch.nn.Module, x: Tensor, t: Tensor, n_classes: int) -> None:
    """This first call also gives lazy layers their sizes."""
    name = type(module).__name__
    if _has_own(module, "training_step") and not (
        isinstance(module, LightningModule) and _has_own(module, "configure_optimizers")
    ):
        expected = "be a `pytorch_lightning.LightningModule` with `configure_optimizers`"
        raise InputError(f"network {name} has a `training_step`, so it must {expected}")
    with torch.no_grad():
        outputs = module.eval()(x, t)
    module.train()
    allowed = [(len(x), n_classes)] if n_classes else [(len(x), 1), (len(x),)]
    if not isinstance(outputs, Tensor) or outputs.shape not in allowed:
        got = tuple(outputs.shape) if isinstance(outputs, Tensor) else type(outputs).__name__
        raise InputError(f"network {name} must give a tensor shaped {allowed[0]}, but gave {got}")


def _checkpoint_file(settings: Hyperparameters, past: Past) -> Path | None:
    """The workflow gives each job a folder, which it removes when the job succeeds."""
    if not (folder := os.environ.get("FORELEARN_CHECKPOINTS")):
        return None
    key = hashlib.sha256(repr((settings, past.seed)).encode())
    for array in (past.rows.X, past.rows.y, past.rows.t, past.weight):
        key.update(b"" if array is None else array.tobytes())
    return Path(folder, f"{key.hexdigest()[:16]}.ckpt")
