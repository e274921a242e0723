"""The schedule of a run that has first weights. A budget's own is for networks that start from nothing."""

from edgewalk.console import tell
from edgewalk.lv.model import LVModel
from edgewalk.models.model import Model
from edgewalk.settings.base import as_override
from edgewalk.settings.overrides import value_at
from edgewalk.settings.run import RunSettings
from edgewalk.settings.stages import DQNSettings
from edgewalk.settings.unread import why_unread

# The rate was chosen for the LV, on M&Ms' validation patients (docs/training.md). The steps are a judgement.
RATE_SHARE = 0.2
QUICK_STEP_SHARE = 1 / 3
# The pin agent always starts afresh, so it keeps the budget's schedule.
STAGES = {"lv": ("lv.locator", "lv.network", "lv.agent"), "cscr": ("cscr.ilm", "cscr.agent")}
# What the first weights were shown more of, and would otherwise forget.
EMPHASES = ("locator.basal_repeats", "locator.small_hearts", "network.basal_repeats")


def for_fine_tuning(first: Model, settings: RunSettings) -> RunSettings:
    """Lower the learning rates, and shorten the quick budget. What the command named stays."""
    values = settings.model_dump(mode="json")
    wanted: dict[str, object] = {}
    if isinstance(first, LVModel):
        if settings.lv.pins and settings.lv.pins.alone:
            return settings
        if settings.lv.right_ventricle and not first.settings.right_ventricle:
            return settings  # it has a whole ventricle to learn
        offered = first.settings.plain()
        wanted = {f"lv.{key}": value for key in EMPHASES if (value := value_at(offered, key))}
    for name in STAGES[settings.task]:
        stage = value_at(values, name)
        wanted[f"{name}.learning_rate"] = float(f"{RATE_SHARE * stage['learning_rate']:.3g}")
        if settings.budget == "quick" and stage["steps"]:
            fewest = stage["epochs"] * (DQNSettings.blocks_an_epoch if name.endswith("agent") else 1)
            wanted[f"{name}.steps"] = max(round(QUICK_STEP_SHARE * stage["steps"]), fewest)
    taken = []
    for key, value in wanted.items():
        if key not in settings.overridden and value != value_at(values, key) and not why_unread(key, settings):
            group, _, name = key.rpartition(".")
            value_at(values, group)[name] = value
            taken.append(f"{key}={as_override(value)}")
    if taken:
        tell(f"For fine-tuning: {' '.join(taken)}")
    return RunSettings.parse(values)
