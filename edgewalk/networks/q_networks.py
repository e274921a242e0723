"""Networks that value an agent's actions."""

from torch import Tensor, nn


class QNetwork(nn.Module):
    def __init__(self, body: nn.Module, features: int, actions: int, dueling: bool) -> None:
        super().__init__()
        self.body = body
        self.advantage = nn.Linear(features, actions)
        self.value = nn.Linear(features, 1) if dueling else None

    def forward(self, observation: Tensor) -> Tensor:
        features = self.body(observation)
        advantage = self.advantage(features).float()
        if self.value is None:
            return advantage
        return self.value(features).float() + advantage - advantage.mean(1, keepdim=True)


def perceptron(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU())


def patch_encoder(channels: int, patch: int, width: int) -> nn.Module:
    """Convolution, pooling and a dense layer; gives `8 * width` features."""
    return nn.Sequential(
        *(nn.Conv2d(channels, width, 4, 2, 1), nn.ReLU()),
        *(nn.Conv2d(width, 2 * width, 3, 1, 1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Conv2d(2 * width, 2 * width, 3, 1, 1), nn.MaxPool2d(2), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(2 * width * (patch // 8) ** 2, 8 * width), nn.ReLU()),
    )
