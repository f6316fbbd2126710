"""The one way in which the package runs a Lightning trainer."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.accelerators import CUDAAccelerator, MPSAccelerator
from pytorch_lightning.plugins.environments import LightningEnvironment

from forelearn.errors import InputError


class UsualSignals(Callback):
    """Takes back the signals with which Lightning would end a stopped fit as a success."""

    def __init__(self) -> None:
        self.handlers = {name: signal.getsignal(name) for name in (signal.SIGINT, signal.SIGTERM)}

    def restore(self) -> None:
        for name, handler in self.handlers.items():
            if handler is not None and threading.current_thread() is threading.main_thread():
                signal.signal(name, handler)

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.restore()


def run_trainer(
    module: LightningModule,
    batches: Iterable[Any],
    accelerator: str = "cpu",
    epochs: int = 1,
    callbacks: Iterable[Callback] = (),
    checkpoint: Path | None = None,
) -> None:
    """Call the module's `training_step` on each batch, silently. A `checkpoint` is resumed."""
    if accelerator == "gpu" and not (
        CUDAAccelerator.is_available() or MPSAccelerator.is_available()
    ):
        raise InputError("config key 'accelerator': torch sees no GPU here; use 'cpu'")
    signals = UsualSignals()
    try:
        with _quietly():
            Trainer(
                accelerator=accelerator,
                devices=1,
                max_epochs=epochs,
                barebones=True,
                callbacks=[signals, *callbacks],
                # Under Slurm, Lightning would resume from any `hpc_ckpt_*` in this folder,
                default_root_dir=Path(__file__).parent,
                # and take Slurm's variables for a multi-node launch.
                plugins=[LightningEnvironment()],
            ).fit(module, batches, ckpt_path=checkpoint)
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise stop.__context__ from None
        raise
    finally:
        signals.restore()


@contextmanager
def _quietly() -> Iterator[None]:
    log = logging.getLogger("pytorch_lightning.utilities.rank_zero")
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            # Lightning's advice is about data loaders and optimisers, which our modules do without.
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    finally:
        log.setLevel(level)
