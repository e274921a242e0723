"""A row of a study keeps its name in the table, so its run must stay what that name says."""

import re
from collections.abc import Mapping

from edgewalk.errors import InputError
from edgewalk.settings.base import as_override
from edgewalk.settings.cscr import SHORT_NAMES
from edgewalk.settings.overrides import named_values, value_at
from edgewalk.settings.run import RunSettings
from edgewalk.settings.studies import StudyPlan
from edgewalk.settings.unread import why_unread

CORRECTION_NAME = re.compile(r"Base|T[\d.]+|P\d+|(Duel)?D?DQN")  # what follows the ILM in a CSCR system's name


def naming_keys(plan: StudyPlan) -> set[str]:
    """List the keys that the names of a study's rows speak for."""
    set_by_rows = {key for overrides in plan.models.values() for key in named_values(overrides)}
    return {"task", *set_by_rows} - set(plan.tuned)


def check_agreement(asked: Mapping[str, object], row: RunSettings) -> None:
    """Refuse values that the user gave to naming keys, unless they are the row's own."""
    values = row.plain()
    for key, value in asked.items():
        own = value_at(values, key)
        if value != own:
            raise InputError(
                f"{key}={as_override(value)} contradicts this row, whose name stands for {key}={as_override(own)}; "
                "leave it out, or use `edgewalk train`"
            )


def check_row(plan: StudyPlan, settings: RunSettings) -> None:
    """Check that the row's run reads what sets it apart, and has the setting that the table is grouped by."""
    for key in named_values(plan.models[str(settings.variant)]):
        if reason := why_unread(key, settings):
            raise InputError(f"this row's {reason}")
    check_system_name(settings)
    if plan.group_by:
        section, _, name = plan.group_by.rpartition(".")
        logged = settings.experiment_values()
        group = value_at(logged, section) if section else logged
        if not isinstance(group, dict) or name not in group or isinstance(group[name], dict):
            raise InputError(f"group_by={plan.group_by} must be a setting of this row, such as seed")


def check_system_name(settings: RunSettings) -> None:
    """Check a row that is named as the paper names CSCR systems. Words of the user's own may follow the ILM."""
    ilm, *corrections = (settings.variant or "").split("-")
    if settings.task != "cscr" or ilm not in SHORT_NAMES.values():
        return
    system = settings.cscr.for_model().system_name
    stated = [ilm, *filter(CORRECTION_NAME.fullmatch, corrections)]
    is_whole_name = bool(corrections) and stated == [ilm, *corrections]
    agrees = settings.variant == system if is_whole_name else set(stated) <= set(system.split("-"))
    if not agrees:
        raise InputError(
            f"these settings make {system}, not {settings.variant}; leave out what changes it, or use `edgewalk train`"
        )
