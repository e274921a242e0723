"""Which settings a run never reads. An override of one would be logged as if it had changed the experiment."""

from collections.abc import Iterator

from edgewalk.settings.cscr import CscrSettings
from edgewalk.settings.lv import TRACER, RightVentricleSettings
from edgewalk.settings.overrides import is_within
from edgewalk.settings.run import RunSettings

Unread = Iterator[tuple[str, str]]  # keys or whole sections, each with the words that complete "KEY ..."
NEEDS_DATA = "needs data=; the built-in scans do not use it"
FOR_BUILT_IN_DATA = "is for the built-in scans, which data= replaces"


def why_unread(key: str, settings: RunSettings) -> str | None:
    """Say what would make the run read this key, or give None if it does."""
    for section, remedy in _unread_in_run(settings):
        if is_within(key, section):
            return f"{key} {remedy}"
    return None


def _unread_in_run(settings: RunSettings) -> Unread:
    if settings.task == "lv":
        yield "cscr", "needs task=cscr"
        yield from _unread_in_lv(settings)
    else:
        yield "lv", "needs task=lv"
        for key in ("wall_label", "rv_label", "convention"):
            yield key, "needs task=lv"
        yield from _unread_in_cscr(settings)
    if settings.data:
        yield "lv.phantoms", FOR_BUILT_IN_DATA
        yield "cscr.drawn_retinas", FOR_BUILT_IN_DATA
    else:
        for key in ("label", "wall_label", "rv_label", "convention", "cscr.lesions_aside"):
            yield key, NEEDS_DATA


def _unread_in_lv(settings: RunSettings) -> Unread:
    lv = settings.lv
    if lv.right_ventricle is None and not settings.init:
        yield "rv_label", "needs lv.right_ventricle, or first weights that trace it"
    if not settings.fold:
        yield "lv.folds", "needs fold=, or the study cv"
        yield "lv.fold_patients", "needs fold=, or the study cv"
    for name in lv.baselines:
        if name != settings.model:
            yield f"lv.baselines.{name}", f"needs model={name}"
    yield "lv.network.step_share", "is a setting of each baseline, under lv.baselines"
    if settings.model != TRACER:
        yield from _unread_by_baseline(settings)
        return
    other_walk = "grid" if lv.agent.walk == "radial" else "radial"
    yield f"lv.agent.{other_walk}", f"needs lv.agent.walk={other_walk}"
    if lv.network.architecture == "first_p_net":  # it has no region map, and so no Dice loss
        yield "lv.network.pooled_dice", "needs lv.network.architecture=compact"


def _unread_by_baseline(settings: RunSettings) -> Unread:
    section = f"lv.baselines.{settings.model}"
    own_values = settings.lv.plain()["baselines"][settings.model]
    yield "lv.agent", f"needs model={TRACER}; {settings.model} has no agent"
    for name in RightVentricleSettings.model_fields:
        yield f"lv.right_ventricle.{name}", f"needs model={TRACER}; {settings.model} has no agent"
    yield "lv.pins", f"needs model={TRACER}; {settings.model} has no agent"
    for key in ("lv.network.architecture", f"{section}.architecture"):
        yield key, f"is decided by model={settings.model}"
    for name in own_values:
        yield f"lv.network.{name}", f"gives way to {section}.{name} for model={settings.model}; set that instead"
    if own_values.get("steps", settings.lv.network.steps) is None:
        yield f"{section}.step_share", "needs a number for lv.network.steps"


def _unread_in_cscr(settings: RunSettings) -> Unread:
    cscr = settings.cscr
    yield from _unread_by_ilm(cscr)
    if not cscr.agents:
        yield "cscr.agent", "needs cscr.agents=true"
    if not cscr.gbcm:
        yield "cscr.gbcm_settings", "needs cscr.gbcm=true"
    for backbone in cscr.gbcm_settings:
        if backbone != cscr.gbcm_backbone:
            yield f"cscr.gbcm_settings.{backbone}", f"needs cscr.ilm.backbone={backbone}"
    if settings.budget != "quick" or settings.preset == "default" or "cscr.ilm.steps" in settings.overridden:
        yield "cscr.quick_steps", "needs preset=paper and budget=quick, without cscr.ilm.steps"
    for backbone in cscr.quick_steps or ():
        if backbone != cscr.ilm.backbone:
            yield f"cscr.quick_steps.{backbone}", f"needs cscr.ilm.backbone={backbone}"


def _unread_by_ilm(cscr: CscrSettings) -> Unread:
    if cscr.ilm.backbone:
        for key in ("cscr.ilm.widths", "cscr.ilm.crop", "cscr.ilm.fine_maps"):
            yield key, "needs cscr.ilm.backbone=null, the dense ILM"
    else:
        for key in ("cscr.ilm.channels", "cscr.ilm.input"):
            yield key, "needs a cscr.ilm.backbone, such as resnet18"
    if cscr.ilm.steps:
        yield "cscr.ilm.samples.train", "needs cscr.ilm.steps=null"
