"""Networks that value an agent's actions."""

import torch
from torch import Tensor, nn


class QNetwork(nn.Module):
    """A body and a linear head. A dueling head adds the state's value to each action's advantage over the mean.

    `float32_head` keeps the head out of mixed precision. Near 10, bfloat16 counts in sixteenths, so Q values tie.
    """

    def __init__(self, body: nn.Module, features: int, actions: int, dueling: bool, float32_head: bool = False) -> None:
        super().__init__()
        self.float32_head = float32_head
        self.body = body
        self.advantage = nn.Linear(features, actions)
        self.value = nn.Linear(features, 1) if dueling else None

    def forward(self, observation: Tensor) -> Tensor:
        features = self.body(observation)
        if not self.float32_head:
            return self._head(features)
        with torch.autocast(features.device.type, enabled=False):
            return self._head(features.float())

    def _head(self, features: Tensor) -> Tensor:
        advantage = self.advantage(features).float()
        if self.value is None:
            return advantage
        value = self.value(features).float()
        return value + advantage - advantage.mean(dim=1, keepdim=True)


def perceptron(inputs: int, width: int) -> nn.Module:
    """Build a body of two dense layers, which gives `width` features."""
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())


def patch_encoder(channels: int, patch: int, width: int) -> nn.Module:
    """Build a body of convolution, pooling and a dense layer, which gives `8 * width` features."""
    pooled_side = patch // 8  # halved three times
    return nn.Sequential(
        nn.Conv2d(channels, width, kernel_size=4, stride=2, padding=1),
        nn.ReLU(),
        nn.Conv2d(width, 2 * width, kernel_size=3, padding=1),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Conv2d(2 * width, 2 * width, kernel_size=3, padding=1),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Flatten(),
        nn.Linear(2 * width * pooled_side**2, 8 * width),
        nn.ReLU(),
    )
