"""The layers of `cnn`, apart so that checking a config never loads torch."""

import torch
from torch import nn


class SmallCnn(nn.Module):
    """Two strided convolutions, whose features meet those of time in one hidden layer."""

    def __init__(
        self, x_shape: tuple[int, ...], t_size: int, outputs: int, channels: int, hidden: int
    ) -> None:
        super().__init__()
        # Rows that are no images become images one pixel high.
        self.image = (1, 1, *x_shape)[-3:]
        self.convolutions = nn.Sequential(
            nn.Conv2d(self.image[0], channels, 5, stride=2, padding=2),
            nn.ReLU(),
            nn.Conv2d(channels, 2 * channels, 3, stride=2, padding=1),
            nn.ReLU(),
            nn.Flatten(),
        )
        features = self.convolutions(torch.zeros(1, *self.image)).shape[1]
        self.head = nn.Sequential(
            nn.Linear(features + t_size, hidden), nn.ReLU(), nn.Linear(hidden, outputs)
        )

    def forward(self, x: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        return self.head(torch.cat([self.convolutions(x.view(-1, *self.image)), t], dim=1))
