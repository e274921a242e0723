"""How one network of a model is trained. Both tasks build on these."""

from typing import Annotated, Literal

from edgewalk.settings.base import Count, CountOrZero, NotNegative, Positive, Settings, Share, Switch, must_be


class StageSettings(Settings):
    steps: Count | None
    """Over all epochs. None makes an epoch one pass over the data."""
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


class DQNSettings(StageSettings):
    """Here a step is one action in every environment."""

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
