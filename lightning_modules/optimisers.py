"""Optimisers and learning-rate schedules."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import nn
from torch.optim.lr_scheduler import LambdaLR

from edgewalk.networks.blocks import gains_from_bf16
from edgewalk.settings.stages import StageSettings

WIDEST_KERNEL = 256  # in channels; on a CPU a wider one takes longer to orthogonalise than to train


class KernelMuon(torch.optim.AdamW):
    """Muon for convolution kernels and AdamW for the rest. `torch.optim.Muon` takes only matrices.

    Muon makes each kernel's update orthogonal, so that all its directions learn at one speed.
    """

    def __init__(self, network: nn.Module, learning_rate: float, weight_decay: float) -> None:
        kernels = {p: None for p in network.parameters() if p.ndim == 4 and 16 <= min(p.shape[:2]) <= WIDEST_KERNEL}
        others = [p for p in network.parameters() if p not in kernels]
        groups: list[dict[str, Any]] = [{"params": others, "weight_decay": 0.0}, {"params": list(kernels)}]
        super().__init__(groups, learning_rate, weight_decay=weight_decay, fused=True)

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        with torch.enable_grad():
            loss = closure() if closure else None
        others, kernels = self.param_groups
        for kernel in (kernel for kernel in kernels["params"] if kernel.grad is not None):
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            self.state[kernel].setdefault("step", torch.zeros(()))  # AdamW expects it when loading
            update = kernel.grad.lerp(momentum.lerp_(kernel.grad, 0.1), 0.9).permute(0, 2, 3, 1)
            direction = _orthogonalise(update.flatten(1)).view(update.shape).permute(0, 3, 1, 2)
            scale = 0.2 * math.sqrt(max(len(kernel), kernel[0].numel()))  # to the size of an Adam step
            kernel.mul_(1 - kernels["lr"] * kernels["weight_decay"]).add_(direction, alpha=-kernels["lr"] * scale)
        self.param_groups = [others]
        super().step()
        self.param_groups = [others, kernels]
        return loss


def _orthogonalise(matrix: torch.Tensor) -> torch.Tensor:
    """Five Newton-Schulz steps, with the coefficients that `torch.optim.Muon` uses."""
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T.contiguous()
    matrix = (matrix / (matrix.norm() + 1e-7)).to(
        torch.bfloat16 if gains_from_bf16(matrix.device.type) else matrix.dtype
    )
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


def build_optimiser(
    network: nn.Module, settings: StageSettings, updates: int
) -> tuple[torch.optim.Optimizer, LambdaLR]:
    rate, decay = settings.learning_rate, settings.weight_decay
    optimiser = (
        KernelMuon(network, rate, decay)
        if settings.optimiser == "muon"
        else torch.optim.AdamW(network.parameters(), rate, weight_decay=decay, fused=True)
    )

    def rise_and_fall(update: int) -> float:
        return min((update + 1) / (0.03 * updates + 1), 1.0, max(updates - update, 0) / (0.7 * updates))

    return optimiser, LambdaLR(optimiser, rise_and_fall if settings.anneal else lambda _: 1.0)
