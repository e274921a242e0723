"""Agents acting: one step for training, whole episodes for validation and inference."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from edgewalk.rl.environment import Environment, Transition
from edgewalk.rl.q_learning import epsilon_greedy

StopRule = Callable[[Tensor], Tensor]  # (episodes, steps) best Q values so far -> which episodes stop


class Walks(NamedTuple):
    states: Tensor  # (episodes, steps + 1, state); an episode that has ended repeats its last state
    values: Tensor  # (episodes, steps), the best Q value before each step
    lengths: Tensor  # steps taken
    terminal: Tensor  # which episodes reached an end of their own, not the step limit


@torch.no_grad()
def act(
    network: nn.Module, environment: Environment, state: Tensor, epsilon: float, generator: torch.Generator | None
) -> tuple[Tensor, Tensor, Transition]:
    values = network(environment.observe(state))
    action = epsilon_greedy(values, epsilon, generator)
    return action, values, environment.step(state, action)


def rollout(
    network: nn.Module, environment: Environment, state: Tensor, epsilon: float = 0.0, stop: StopRule | None = None
) -> Walks:
    network.eval()
    generator = torch.Generator(state.device).manual_seed(0)
    states, best_values = [state], []
    ended = terminal = torch.zeros(len(state), dtype=torch.bool, device=state.device)
    lengths = torch.zeros_like(ended, dtype=torch.long)
    for step in range(environment.max_steps):
        _, values, moved = act(network, environment, state, epsilon, generator)
        best_values.append(values.amax(1))
        state = torch.where(ended[:, None], state, moved.state)
        states.append(state)
        lengths += ~ended
        finished = moved.terminal | stop(torch.stack(best_values, 1)) if stop else moved.terminal
        terminal = terminal | finished & ~ended
        ended = ended | finished | moved.timed_out
        # Asking stalls a GPU, so there it is done rarely.
        if (state.is_cpu or step % 32 == 31) and ended.all():
            break
    return Walks(torch.stack(states, 1), torch.stack(best_values, 1), lengths, terminal)
