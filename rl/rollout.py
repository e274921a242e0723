"""Agents acting: one step for training, whole episodes for validation and inference."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from edgewalk.rl.environment import Environment, StepResult
from edgewalk.rl.q_learning import epsilon_greedy

StopRule = Callable[[Tensor], Tensor]  # (episodes, steps) best Q values so far -> which episodes stop
GPU_STEPS_BETWEEN_CHECKS = 32  # asking whether all episodes have ended stalls a GPU, so there it is done rarely


class AgentStep(NamedTuple):
    q_values: Tensor
    action: Tensor
    result: StepResult


class Walks(NamedTuple):
    states: Tensor  # (episodes, steps + 1, state); an episode that has ended repeats its last state
    values: Tensor  # (episodes, steps), the best Q value before each step
    lengths: Tensor  # steps taken
    terminal: Tensor  # which episodes reached an end of their own, not the step limit


@torch.no_grad()
def act(
    network: nn.Module, env: Environment, state: Tensor, epsilon: float, generator: torch.Generator | None
) -> AgentStep:
    """Observe, choose an action and take it."""
    q_values = network(env.observe(state))
    action = epsilon_greedy(q_values, epsilon, generator)
    return AgentStep(q_values, action, env.step(state, action))


def rollout(
    network: nn.Module, env: Environment, state: Tensor, epsilon: float = 0.0, stop: StopRule | None = None
) -> Walks:
    """Run each episode from `state` to its end. Random actions are seeded, so the same input gives the same walks."""
    network.eval()
    generator = torch.Generator(state.device).manual_seed(0)
    states = [state]
    best_q_values = []
    ended = torch.zeros(len(state), dtype=torch.bool, device=state.device)
    terminal = torch.zeros_like(ended)
    lengths = torch.zeros_like(ended, dtype=torch.long)

    for step in range(1, env.max_steps + 1):
        q_values, _, result = act(network, env, state, epsilon, generator)
        best_q_values.append(q_values.amax(dim=1))
        running = ~ended
        state = torch.where(running[:, None], result.next_state, state)
        states.append(state)
        lengths += running

        stops = result.terminal
        if stop is not None:
            stops = stops | stop(torch.stack(best_q_values, dim=1))
        terminal |= stops & running
        ended |= stops | result.timed_out

        may_check = state.is_cpu or step % GPU_STEPS_BETWEEN_CHECKS == 0
        if may_check and ended.all():
            break
    return Walks(torch.stack(states, dim=1), torch.stack(best_q_values, dim=1), lengths, terminal)
