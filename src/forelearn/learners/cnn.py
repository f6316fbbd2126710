"""A small convolutional network, trained like any user's module."""

from typing import Any

from forelearn.learners.module import ModuleLearner
from forelearn.settings import Count, Positive, settings


@settings
class Cnn(ModuleLearner):
    """Convolutions over an image, then dense layers that also get the time features."""

    channels: Count = 8
    hidden: Count = 128
    epochs: Count = 20
    rate: Positive = 0.003

    def module(self, x_shape: tuple[int, ...], x_size: int, t_size: int, outputs: int) -> Any:
        from forelearn.learners.cnn_layers import SmallCnn

        return SmallCnn(x_shape, t_size, outputs, self.channels, self.hidden)
