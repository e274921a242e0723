"""`init=`: starting from another model's weights, and from the geometry that they were learned in."""

from edgewalk.console import tell
from edgewalk.cscr.model import CscrModel
from edgewalk.errors import InputError
from edgewalk.lv.model import LVModel
from edgewalk.models.loading import model_folder
from edgewalk.models.model import Model
from edgewalk.settings.base import as_override
from edgewalk.settings.lv import TRACER, RightVentricleSettings
from edgewalk.settings.overrides import value_at
from edgewalk.settings.rows import check_system_name
from edgewalk.settings.run import RunSettings
from edgewalk.training.lv_weights import adapted_weights

MODELS: dict[str, type[Model]] = {"lv": LVModel, "cscr": CscrModel}
OTHER_NETWORKS = "init: those weights belong to networks of another kind or size; use the preset that made them"
# The settings that decide a network's shape, what it is shown and what its outputs mean.
GEOMETRY: dict[str, tuple[str, ...]] = {
    "lv": (
        *(
            "neighbours",
            "crop.size",
            "locator.widths",
            "locator.pixel_mm",
            "locator.patch",
            "locator.far_phase",
            "network.widths",
        ),
        *("agent.width", "agent.dueling", "right_ventricle.rays", "right_ventricle.moves"),
    ),
    "cscr": (
        *("denoise", "ilm.widths", "ilm.channels", "ilm.input", "agent.width", "agent.dueling", "agent.shared"),
        *("agent.rules.patch", "agent.rules.strides", "agent.rules.can_stop", "agent.rules.view"),
        *("standard_height", "ilm.fine_maps"),
    ),
}
GEOMETRY_OF_WALK = {
    "radial": ("agent.radial.rays", "agent.radial.moves", "agent.radial.features"),
    "grid": ("agent.grid.layers", "agent.grid.patch", "agent.grid.stride", "agent.grid.homing_stride"),
}


def load_first_model(settings: RunSettings) -> Model | None:
    if not settings.init:
        return None
    with model_folder(settings.init, settings.task) as folder:
        return MODELS[settings.task].load(folder, trainable=True)


def with_geometry_of(first: Model, settings: RunSettings) -> RunSettings:
    """Take the model's geometry in place of the preset's and the budget's. What the command named stays."""
    values = settings.model_dump(mode="json")  # with the defaults, which stand for what an older model lacks
    offered = first.settings.model_dump(mode="json")
    keys = GEOMETRY[settings.task]
    if settings.task == "lv":
        keys += GEOMETRY_OF_WALK[settings.lv.agent.walk]
    taken = []
    if isinstance(first, LVModel) and (right := _right_ventricle_to_keep(first, settings)):
        values["lv"]["right_ventricle"] = right.plain()
        taken.append("lv.right_ventricle")
    for key in keys:
        wanted = value_at(offered, key)
        own_key = _key_in_run(key, settings)
        if wanted is None or wanted == value_at(values, own_key) or own_key in settings.overridden:
            continue
        group, _, name = own_key.rpartition(".")
        if value_at(values, group) is None:  # a part that this run leaves out
            continue
        value_at(values, group)[name] = wanted
        taken.append(f"{own_key}={as_override(wanted)}")
    try:
        adopted = RunSettings.parse(values)
    except InputError as error:
        raise InputError(OTHER_NETWORKS) from error
    check_system_name(adopted)
    if taken:
        tell(f"From the first weights: {' '.join(taken)}")
    return adopted


def _right_ventricle_to_keep(first: LVModel, settings: RunSettings) -> RightVentricleSettings | None:
    """Go on tracing the right ventricle under a preset that says nothing of it, for as many steps as the left one."""
    offered = first.settings.right_ventricle
    if not offered or settings.lv.right_ventricle or "lv.right_ventricle" in settings.overridden:
        return None
    return offered.replace(steps=settings.lv.agent.steps or offered.steps)


def _key_in_run(key: str, settings: RunSettings) -> str:
    if key == "network.widths" and settings.model != TRACER:
        return f"lv.baselines.{settings.model}.widths"
    return f"{settings.task}.{key}"


def _check_nothing_else_is_new(first: LVModel, model: LVModel) -> None:
    """Where only the pin agent is trained, whatever else the first weights lack would be stored untrained."""
    old, new = first.settings, model.settings
    is_alike = old.conventions == new.conventions and old.walls == new.walls
    if new.pins and new.pins.alone and not (is_alike and bool(old.right_ventricle) == bool(new.right_ventricle)):
        raise InputError(
            "lv.pins.alone=true keeps the first weights as they are, and this run has other conventions or contours; "
            "name the data sets that they were trained on, and set lv.right_ventricle=null if they trace none"
        )


def copy_weights(first: Model, model: Model) -> None:
    offered = first.state_dict()
    needed = model.state_dict()
    if isinstance(first, LVModel) and isinstance(model, LVModel):
        _check_nothing_else_is_new(first, model)
        offered |= adapted_weights(first, model)
        model.settings = model.settings.model_copy(update={"calibration": first.settings.calibration})
    if any(name not in offered or offered[name].shape != tensor.shape for name, tensor in needed.items()):
        raise InputError(OTHER_NETWORKS)
    model.load_state_dict({name: offered[name] for name in needed})
