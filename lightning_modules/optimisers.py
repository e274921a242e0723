"""Optimisers and learning-rate schedules."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR

from edgewalk.networks.blocks import gains_from_bf16
from edgewalk.settings.stages import StageSettings

# Muon takes the kernels whose inputs or outputs, whichever are fewer, lie in this range. The limits are judgements.
NARROWEST_KERNEL = 16  # leaves stems, heads and depthwise kernels to AdamW
WIDEST_KERNEL = 256  # on a CPU a wider one takes longer to orthogonalise than to train
MOMENTUM = 0.9  # as AdamW's
# As in `torch.optim.Muon`.
ADAM_STEP_SIZE = 0.2  # the root mean square of an AdamW update, which Muon's are scaled to
NEWTON_SCHULZ_STEPS = 5
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)

# Shares of all updates, under `anneal`. Both are judgements.
WARM_UP_SHARE = 0.03
DECAY_SHARE = 0.7


class KernelMuon(torch.optim.AdamW):
    """Muon for convolution kernels and AdamW for the rest. `torch.optim.Muon` takes only matrices.

    Muon makes each kernel's update orthogonal, so that all its directions learn at one speed.
    """

    def __init__(self, network: nn.Module, learning_rate: float, weight_decay: float) -> None:
        kernels = [parameter for parameter in network.parameters() if _suits_muon(parameter)]
        others = [parameter for parameter in network.parameters() if not _suits_muon(parameter)]
        groups: list[dict[str, Any]] = [{"params": others, "weight_decay": 0.0}, {"params": kernels}]
        super().__init__(groups, learning_rate, weight_decay=weight_decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        adam_group, muon_group = self.param_groups
        for kernel in muon_group["params"]:
            if kernel.grad is not None:
                self._muon_step(kernel, kernel.grad, muon_group["lr"], muon_group["weight_decay"])
        # AdamW steps every group that it sees, so the kernels are hidden from it.
        self.param_groups = [adam_group]
        super().step()
        self.param_groups = [adam_group, muon_group]
        return loss

    def _muon_step(self, kernel: Tensor, gradient: Tensor, learning_rate: float, weight_decay: float) -> None:
        state = self.state[kernel]
        if not state:
            state["momentum"] = torch.zeros_like(kernel)
            state["step"] = torch.zeros(())  # AdamW expects it when loading
        momentum = state["momentum"].lerp_(gradient, 1 - MOMENTUM)
        nesterov_update = gradient.lerp(momentum, MOMENTUM)

        # Kernels are stored channels-last, so in this order they flatten without a copy.
        channels_last = nesterov_update.permute(0, 2, 3, 1)
        matrix = channels_last.flatten(1)
        direction = _orthogonalise(matrix).view(channels_last.shape).permute(0, 3, 1, 2)

        scale = ADAM_STEP_SIZE * math.sqrt(max(matrix.shape))
        kernel.mul_(1 - learning_rate * weight_decay)
        kernel.add_(direction, alpha=-learning_rate * scale)


def _suits_muon(parameter: Tensor) -> bool:
    if parameter.ndim != 4:
        return False
    outputs, inputs, _, _ = parameter.shape
    return NARROWEST_KERNEL <= min(outputs, inputs) <= WIDEST_KERNEL


def _orthogonalise(matrix: Tensor) -> Tensor:
    """Bring every singular value near 1 by Newton-Schulz steps: X becomes aX + (bG + cGG)X, where G = XX'."""
    rows, columns = matrix.shape
    if rows > columns:  # G is smaller the other way round
        return _orthogonalise(matrix.T).T.contiguous()
    matrix = matrix / (matrix.norm() + 1e-7)
    if gains_from_bf16(matrix.device.type):
        matrix = matrix.bfloat16()
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=b, alpha=c)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=a)
    return matrix


def build_optimiser(
    network: nn.Module, settings: StageSettings, updates: int
) -> tuple[torch.optim.Optimizer, LambdaLR]:
    """Build a stage's optimiser, and its schedule for this many updates."""
    optimiser: torch.optim.Optimizer
    if settings.optimiser == "muon":
        optimiser = KernelMuon(network, settings.learning_rate, settings.weight_decay)
    else:
        optimiser = torch.optim.AdamW(
            network.parameters(), settings.learning_rate, weight_decay=settings.weight_decay, fused=True
        )

    def rate_factor(update: int) -> float:
        if not settings.anneal:
            return 1.0
        rising = (update + 1) / (WARM_UP_SHARE * updates + 1)
        falling = max(updates - update, 0) / (DECAY_SHARE * updates)
        return min(rising, 1.0, falling)

    return optimiser, LambdaLR(optimiser, rate_factor)
