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

EXPLORATION_SHARE = 0.5  # of all steps, over which epsilon falls to its last value
Validation = Callable[[int], dict[str, float]]  # from the epoch's number; the first score ranks epochs, low is best


class DQNModule(LightningModule):
    """One Lightning batch is a block of environment steps, after which the curves get a point.

    Inside a block nothing is read back from the device, so a GPU is never waited for.
    """

    def __init__(
        self, network: nn.Module, env: Environment, settings: DQNSettings, seed: int, validate: Validation
    ) -> None:
        super().__init__()
        self.automatic_optimization = False
        self.online = network
        self.target = copy.deepcopy(network).requires_grad_(False)
        self.env = env
        self.settings = settings
        self.validate = validate
        assert settings.steps, "the task works out the steps where the settings give none"
        self.total_steps = settings.steps
        self.steps_a_block = settings.steps_a_block

        # The rest changes as the agent trains, and goes into checkpoints.
        self.generator = torch.Generator(env.device).manual_seed(seed)
        self.state = env.training_start(settings.environments, self.generator)
        episodes, state_size = self.state.shape
        self.returns = self.state.new_zeros(episodes, len(env.reward_terms))  # of the running episodes, so far
        self.replay = Replay(settings.replay, state_size, env.device)
        self.steps = 0
        self.best_score = math.inf
        self.best_weights: dict[str, Tensor] | None = None

    def train_dataloader(self) -> range:
        return range(self.settings.blocks_an_epoch)

    def configure_optimizers(self) -> Any:
        updates = max(self.settings.steps_taken // self.settings.update_every, 1)
        optimiser, schedule = build_optimiser(self.online, self.settings, updates)
        return [optimiser], [schedule]

    @property
    def epsilon(self) -> float:
        start, end = self.settings.epsilon
        exploration_left = max(0.0, 1 - self.steps / (EXPLORATION_SHARE * self.total_steps))
        return end + (start - end) * exploration_left

    def training_step(self, *_: Any) -> None:
        self.eval()
        while len(self.replay) < min(self.settings.prefill, self.settings.replay):
            self.advance()

        started = time.perf_counter()
        step_statistics = []
        update_statistics = []
        for _step in range(self.steps_a_block):
            step_statistics.append(self.advance())
            self.steps += 1
            if self.steps % self.settings.update_every == 0:
                update_statistics.append(self.update())
        self._log_block(step_statistics, update_statistics, started)

    @torch.no_grad()
    def advance(self) -> Tensor:
        """Take one step in every environment, store it in replay, and restart the episodes that end.

        Returns three rows of means over the environments, with a column for each reward term: the reward, the return
        (zero unless the episode ended), and whether it ended.
        """
        _, action, result = act(self.online, self.env, self.state, self.epsilon, self.generator)
        rewards = self.env.rewards(self.state, result.next_state)
        self.replay.add(Batch(self.state, action, rewards.sum(dim=1), result.next_state, result.terminal))

        ended = (result.terminal | result.timed_out)[:, None]
        returns = self.returns + rewards
        # Fresh starts are drawn for all and used for some: asking which have ended would stall a GPU.
        fresh_state = self.env.training_start(len(self.state), self.generator)
        self.state = torch.where(ended, fresh_state, result.next_state)
        self.returns = returns * ~ended
        return torch.stack([rewards, returns * ended, ended.expand_as(rewards)]).mean(dim=1)

    def update(self) -> Tensor:
        """Take one gradient step on a batch from replay. Returns the TD loss and the mean Q value."""
        settings = self.settings
        (optimiser,) = self.trainer.optimizers
        schedule = self.lr_schedulers()

        batch = self.replay.sample(settings.batch_size, self.generator)
        loss, mean_q = td_loss(self.online, self.target, self.env, batch, settings.discount, settings.double)
        optimiser.zero_grad()
        self.manual_backward(loss)
        optimiser.step()
        schedule.step()  # type: ignore[union-attr, call-arg]
        torch.clear_autocast_cache()  # it holds low-precision copies of the weights from before this update

        updates = self.steps // settings.update_every
        if updates % settings.target_period == 0:
            self.target.load_state_dict(self.online.state_dict())
        return torch.stack([loss.detach(), mean_q])

    def _log_block(self, step_statistics: list[Tensor], update_statistics: list[Tensor], started: float) -> None:
        # Reading the statistics waits for the device, so the clock is read after it.
        rewards, ended_returns, ended_shares = torch.stack(step_statistics).mean(dim=0).cpu()
        seconds = time.perf_counter() - started
        scores = {
            "epsilon": self.epsilon,
            "step": float(self.steps),
            "steps_per_second": self.steps_a_block * len(self.state) / seconds,
            "updates_per_second": len(update_statistics) / seconds,
        }
        if update_statistics:
            scores["td_loss"], scores["mean_q"] = torch.stack(update_statistics).mean(dim=0).tolist()
        for column, term in enumerate(self.env.reward_terms):
            scores[f"reward/{term}"] = rewards[column].item()
            if ended_shares[column] > 0:
                scores[f"episode_reward/{term}"] = (ended_returns[column] / ended_shares[column]).item()
        self.log_dict(scores)

    def on_train_batch_end(self, _outputs: Any, _batch: Any, block: int) -> None:
        if block == self.settings.blocks_an_epoch - 1:
            self._validate_epoch()

    def _validate_epoch(self) -> None:
        scores = self.validate(self.current_epoch + 1)
        ranking_name, ranking_score = next(iter(scores.items()))
        if self.settings.keep_best and ranking_score <= self.best_score:
            self.best_score = float(ranking_score)  # a checkpoint holds tensors and plain values alone
            self.best_weights = copy.deepcopy(self.online.state_dict())
        self.log(f"val/{ranking_name}", ranking_score, prog_bar=True, logger=False)
        if self.logger:
            self.logger.log_metrics({f"val/{name}": score for name, score in scores.items()}, self.steps)

    def on_fit_end(self) -> None:
        if self.best_weights is not None:
            self.online.load_state_dict(self.best_weights)

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        """Add the loop's own state. These keys are a stored format, whatever the attributes are called."""
        best: dict[str, Any] = {"score": self.best_score}
        if self.best_weights is not None:
            best["weights"] = self.best_weights
        checkpoint["loop"] = {"state": self.state, "returns": self.returns, "steps": self.steps, "best": best}
        checkpoint["replay"] = self.replay.state_dict()
        checkpoint["random"] = self.generator.get_state()

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        loop = checkpoint["loop"]
        self.state = loop["state"].to(self.env.device)
        self.returns = loop["returns"].to(self.env.device)
        self.steps = loop["steps"]
        self.best_score = float(loop["best"]["score"])
        self.best_weights = loop["best"].get("weights")
        self.replay.load_state_dict(checkpoint["replay"])
        if checkpoint["random"].shape == self.generator.get_state().shape:
            self.generator.set_state(checkpoint["random"])
        else:  # a CPU and a GPU have different generators; the steps keep it from repeating the first episodes
            self.generator.manual_seed(self.generator.initial_seed() + self.steps)
