"""The one way in which the package runs a Lightning trainer."""

import logging
import signal
import threading
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.accelerators import CUDAAccelerator, MPSAccelerator
from pytorch_lightning.callbacks import Checkpoint
from pytorch_lightning.plugins.environments import LightningEnvironment

from forelearn.errors import InputError


class DefaultSignals(Callback):
    """Restores the signal handlers, since Lightning's would end a stopped fit as a success."""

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
    callbacks: Sequence[Callback] = (),
    checkpoint: Path | None = None,
) -> None:
    """Call the module's `training_step` on each batch, silently. A `checkpoint` is resumed.

    It is unpickled in full, like the rest of the cache, since hyperparameters may hold classes.
    """
    if accelerator == "gpu" and not (
        CUDAAccelerator.is_available() or MPSAccelerator.is_available()
    ):
        raise InputError("config key 'accelerator': torch sees no GPU here; use 'cpu'")
    signals = DefaultSignals()
    try:
        with _quietly(), TemporaryDirectory() as folder:
            Trainer(
                accelerator=accelerator,
                devices=1,
                max_epochs=epochs,
                logger=False,
                enable_progress_bar=False,
                enable_model_summary=False,
                enable_checkpointing=any(isinstance(each, Checkpoint) for each in callbacks),
                num_sanity_val_steps=0,
                callbacks=[signals, *callbacks],
                # Under Slurm, Lightning would resume from any `hpc_ckpt_*` in the working folder,
                default_root_dir=folder,
                # and take Slurm's variables for a multi-node launch.
                plugins=[LightningEnvironment()],
            ).fit(module, batches, ckpt_path=checkpoint, weights_only=False)
    except SystemExit as stop:
        if isinstance(stop.__context__, KeyboardInterrupt):
            raise stop.__context__ from None
        raise
    finally:
        signals.restore()


@contextmanager
def _quietly() -> Iterator[None]:
    log = logging.getLogger("pytorch_lightning")
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            # Lightning's advice is about data loaders and optimisers, which our modules do without.
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            yield
    finally:
        log.setLevel(level)
