"""How one network of a model is trained. Both tasks build on these."""

import math
from typing import Annotated, ClassVar, Literal

from edgewalk.settings.base import Count, CountOrZero, NotNegative, Positive, Settings, Share, Switch, must_be


class StageSettings(Settings):
    blocks_an_epoch: ClassVar[int] = 1
    """An epoch is trained in this many blocks of steps, all of one length."""

    steps: Count | None
    """Over all epochs, and rounded up to make them equal. None makes an epoch one pass over the data."""
    epochs: Count
    """Each ends with a validation and a checkpoint."""
    batch_size: Count
    optimiser: Literal["adam", "muon"]
    """`adam` is AdamW. `muon` is Muon for convolution kernels and AdamW for the rest."""
    learning_rate: Positive
    weight_decay: NotNegative
    anneal: Switch
    """Warm the learning rate up, and let it fall to zero."""
    mixed_precision: Switch
    """Use bfloat16 where the hardware has it."""

    @property
    def steps_a_block(self) -> int:
        assert self.steps, "without steps, the data decides the length of an epoch"
        return math.ceil(self.steps / self.epochs / self.blocks_an_epoch)

    @property
    def steps_taken(self) -> int:
        return self.steps_a_block * self.blocks_an_epoch * self.epochs


class DQNSettings(StageSettings):
    """Here a step is one action in every environment."""

    blocks_an_epoch: ClassVar[int] = 5  # each gives the curves a point

    width: Count
    """Of the Q network's first layer."""
    double: Switch
    """The online network picks the next action, and the target network values it."""
    dueling: Switch
    """Separate heads give the state's value and each action's advantage."""
    discount: Share
    epsilon: Annotated[tuple[Share, Share], must_be("two numbers from 0 to 1, such as [1.0,0.3]")]
    """The share of random actions at the start, and from half-way on."""
    environments: Count
    """Episodes that run at once."""
    update_every: Count
    """Steps between updates."""
    replay: Count
    """The transitions that replay holds."""
    prefill: CountOrZero
    """The transitions that are gathered before the first update."""
    target_period: Count
    """Updates between copies to the target network."""
    keep_best: Switch
    """Keep the epoch that validates best, not the last."""
