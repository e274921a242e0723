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
