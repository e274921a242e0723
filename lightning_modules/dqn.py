"""The loop that trains every agent: step the environments, fill replay, update."""

import copy
import math
import time
from collections.abc import Callable
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor, nn

from edgewalk.lightning_modules.optimisers import build_optimiser
from edgewalk.rl.environment import Environment
from edgewalk.rl.q_learning import td_loss
from edgewalk.rl.replay import Batch, Replay
from edgewalk.rl.rollout import act
from edgewalk.settings.stages import DQNSettings

LOGS_AN_EPOCH = 5
Validation = Callable[[int], dict[str, float]]  # from the epoch's number; the first score ranks epochs, low is best


class DQNModule(LightningModule):
    """One Lightning batch is a block of environment steps, after which the curves get a point."""

    def __init__(
        self, network: nn.Module, environment: Environment, settings: DQNSettings, seed: int, validate: Validation
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.online, self.target = network, copy.deepcopy(network).requires_grad_(False)
        self.environment, self.settings, self.validate = environment, settings, validate
        assert settings.steps, "the task works out the steps where the settings give none"
        self.total_steps = settings.steps
        self.block = math.ceil(settings.steps / settings.epochs / LOGS_AN_EPOCH)
        self.generator = torch.Generator(environment.device).manual_seed(seed)
        self.state = environment.training_start(settings.environments, self.generator)
        self.returns = self.state.new_zeros(len(self.state), len(environment.reward_terms))
        self.replay = Replay(settings.replay, self.state.shape[1], environment.device)
        self.steps = 0
        self.best: dict[str, Any] = {"score": math.inf}

    def train_dataloader(self) -> range:
        return range(LOGS_AN_EPOCH)

    def configure_optimizers(self) -> Any:
        updates = self.block * LOGS_AN_EPOCH * self.settings.epochs // self.settings.update_every
        optimiser, schedule = build_optimiser(self.online, self.settings, max(updates, 1))
        return [optimiser], [schedule]

    @property
    def epsilon(self) -> float:
        start, end = self.settings.epsilon
        return end + (start - end) * max(0.0, 1 - 2 * self.steps / self.total_steps)

    def training_step(self, *_: Any) -> None:
        self.eval()
        while len(self.replay) < min(self.settings.prefill, self.settings.replay):
            self.advance()
        started, experience, updates = time.perf_counter(), [], []
        for _step in range(self.block):
            experience.append(self.advance())
            self.steps += 1
            if self.steps % self.settings.update_every == 0:
                updates.append(self.update())
        rewards, returns, ends = torch.stack(experience).mean(0).cpu()
        scores = {"epsilon": self.epsilon, "step": self.steps}
        scores["steps_per_second"] = self.block * len(self.state) / (elapsed := time.perf_counter() - started)
        scores["updates_per_second"] = len(updates) / elapsed
        if updates:
            scores["td_loss"], scores["mean_q"] = torch.stack(updates).mean(0).tolist()
        for index, term in enumerate(self.environment.reward_terms):
            scores[f"reward/{term}"] = rewards[index].item()
            if ends[0]:
                scores[f"episode_reward/{term}"] = (returns[index] / ends[0]).item()
        self.log_dict({name: float(value) for name, value in scores.items()})

    @torch.no_grad()
    def advance(self) -> Tensor:
        """One step of every environment. Returns the means of rewards, of ended episodes' sums, and of endings."""
        action, _, moved = act(self.online, self.environment, self.state, self.epsilon, self.generator)
        rewards = self.environment.rewards(self.state, moved.state)
        self.replay.add(Batch(self.state, action, rewards.sum(1), moved.state, moved.terminal))
        ended = (moved.terminal | moved.timed_out)[:, None]
        returns = self.returns + rewards
        # Fresh starts are drawn for all and used for some: asking which have ended would stall a GPU.
        self.state = torch.where(ended, self.environment.training_start(len(ended), self.generator), moved.state)
        self.returns = returns * ~ended
        return torch.stack([rewards, returns * ended, ended.expand_as(rewards)]).mean(1)

    def update(self) -> Tensor:
        settings, optimiser, schedule = self.settings, self.trainer.optimizers[0], self.lr_schedulers()
        batch = self.replay.sample(settings.batch_size, self.generator)
        loss, mean_q = td_loss(self.online, self.target, self.environment, batch, settings.discount, settings.double)
        optimiser.zero_grad()
        self.manual_backward(loss)
        optimiser.step()
        schedule.step()  # type: ignore[union-attr, call-arg]
        torch.clear_autocast_cache()  # it holds low-precision copies of the weights from before this update
        if self.steps // settings.update_every % settings.target_period == 0:
            self.target.load_state_dict(self.online.state_dict())
        return torch.stack([loss.detach(), mean_q])

    def on_train_batch_end(self, _outputs: Any, _batch: Any, index: int) -> None:
        if index < LOGS_AN_EPOCH - 1:
            return
        scores = self.validate(self.current_epoch + 1)
        name, score = next(iter(scores.items()))
        if self.settings.keep_best and score <= self.best["score"]:
            self.best = {"score": score, "weights": copy.deepcopy(self.online.state_dict())}
        self.log(f"val/{name}", score, prog_bar=True, logger=False)
        if self.logger:
            self.logger.log_metrics({f"val/{name}": value for name, value in scores.items()}, self.steps)

    def on_fit_end(self) -> None:
        if "weights" in self.best:
            self.online.load_state_dict(self.best["weights"])

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint["loop"] = {name: getattr(self, name) for name in ("state", "returns", "steps", "best")}
        checkpoint["replay"], checkpoint["random"] = self.replay.state_dict(), self.generator.get_state()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        for name, value in checkpoint["loop"].items():
            setattr(self, name, value.to(self.environment.device) if isinstance(value, Tensor) else value)
        self.replay.load_state_dict(checkpoint["replay"])
        self.generator.set_state(checkpoint["random"])
