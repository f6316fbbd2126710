"""The one way in which the package runs a Lightning trainer."""

import logging
import warnings
from collections.abc import Iterable
from typing import Any

from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.accelerators import CUDAAccelerator, MPSAccelerator
from pytorch_lightning.plugins.environments import LightningEnvironment

from forelearn.errors import InputError


def run_trainer(module: LightningModule, batches: Iterable[Any], accelerator: str = "cpu") -> None:
    """Call the module's `training_step` on each batch, silently, writing no files."""
    if accelerator == "gpu" and not (
        CUDAAccelerator.is_available() or MPSAccelerator.is_available()
    ):
        raise InputError("config key 'accelerator': torch sees no GPU here; use 'cpu'")
    log = logging.getLogger("pytorch_lightning.utilities.rank_zero")
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        with warnings.catch_warnings():
            # Lightning's advice is about data loaders and optimisers, which the stacks do without.
            warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
            Trainer(
                accelerator=accelerator,
                devices=1,
                max_epochs=1,
                barebones=True,
                # Otherwise Lightning takes Slurm's variables for a multi-node launch.
                plugins=[LightningEnvironment()],
            ).fit(module, batches)
    finally:
        log.setLevel(level)
