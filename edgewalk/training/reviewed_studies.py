"""The accepted and corrected studies of `edgewalk segment`, as labelled exams."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edgewalk.datamodules.lv.data import LVData, reviewed_lv_data
from edgewalk.datamodules.lv.exams import Exam
from edgewalk.datamodules.lv.sets import LVSets
from edgewalk.datamodules.splits import reviewed_split
from edgewalk.errors import InputError, prefix_errors
from edgewalk.imaging.mri.stacks import CAVITY, MYOCARDIUM, RIGHT_VENTRICLE, Stack
from edgewalk.lv.result import Study
from edgewalk.lv.storage import LV_JOB, SUMMARY
from edgewalk.models.model import Model
from edgewalk.settings.sets import SetSettings
from edgewalk.tracking import store
from edgewalk.training.reviewed import ACCEPTED, CORRECTED, ReviewedFolder, is_output_folder, state_of

# A wall or right ventricle in fewer than this share of the cavity's slices was only begun, and would teach that the
# other slices have none. A judgement.
DRAWN_THROUGHOUT = 0.5
EVEN_SLABS_WITHIN = 0.05  # of their mean

NO_STACK = "whose volumes are withheld"
NO_VENTRICLE = "without a ventricle"
NOT_CHECKED = "corrected only outside ED and ES"


def load_lv_sets(
    sets: Sequence[SetSettings], phantoms: int, right_ventricle: bool, scored: Model | None = None
) -> LVSets:
    """Read a run's sets, of which any may be an output folder. `scored` is the model of an evaluation."""
    reviewed = {
        given: _read_folder(given.folder, given.convention, right_ventricle, scored)
        for given in sets
        if given.folder and is_output_folder(given.folder, LV_JOB)
    }
    return LVSets(sets, store.home() / "cache", phantoms, right_ventricle, reviewed)


def _read_folder(root: Path, convention: str | None, right_ventricle: bool, scored: Model | None) -> LVData:
    reviewed = ReviewedFolder(root, LV_JOB, "studies", scored)
    columns = reviewed.users_columns(SUMMARY)
    exams: list[Exam] = []
    person_of = {}
    conventions = set()
    for folder, summary in reviewed.results():
        name = folder.path.name
        person_of[name] = columns.get((name,), {}).get("patient", name).lower()
        state = state_of(summary.get("verdict"), summary["edited"])
        if state not in (ACCEPTED, CORRECTED):
            reviewed.count(state)
            continue
        with prefix_errors(folder.path):
            study: Study = folder.read()
        if cause := _why_unusable(study):
            reviewed.count(cause)
            continue
        reviewed.count(state, study.model)
        exams += exams_of(study, right_ventricle)
        conventions.add(study.convention)
    reviewed.tell_counts()

    named = sorted(filter(None, conventions))
    if len(named) > 1 and not convention:
        raise InputError(
            f"{root}: its studies were traced in several conventions ({', '.join(named)}); "
            "name the one that they were corrected to, with convention= or --convention"
        )
    used = {exam.patient: person_of[exam.patient] for exam in exams}
    split = reviewed_split(used, root, others=set(person_of.values()))
    return reviewed_lv_data(exams, split, root, convention or next(iter(named), None))


def _why_unusable(study: Study) -> str | None:
    if any(flag.withholds == "volumes" for flag in study.flags):  # its slices are no stack
        return NO_STACK
    if not _cavity_slices(study).any():
        return NO_VENTRICLE
    phases = list(checked_phases(study).values())
    if not phases:
        return NOT_CHECKED
    return (
        None if _cavity_slices(study)[np.ix_(phases, _kept_slices(study, phases))].any(axis=1).all() else NO_VENTRICLE
    )


def checked_phases(study: Study) -> dict[str, int]:
    """Give the phases that a reader has vouched for, by their names.

    Accepting a cine vouches for its figures, which rest on ED and ES. Without a verdict, only a correction does.
    """
    if len(study.labels) == 1:
        return {"": 0}
    phases = {"ed": study.ed_phase, "es": study.es_phase}
    if study.ed_phase == study.es_phase:
        del phases["es"]
    return {
        name: phase
        for name, phase in phases.items()
        if phase is not None
        and (study.verdict == ACCEPTED or name in study.chosen_phases or _is_corrected(study, phase))
    }


def _is_corrected(study: Study, phase: int) -> bool:
    return not study.counted[phase].all() or not np.array_equal(study.labels[phase], study.answer.labels[phase])


def exams_of(study: Study, right_ventricle: bool) -> list[Exam]:
    """Give an exam for each checked phase, with the labels that the study's figures count."""
    phases = checked_phases(study)
    chosen = list(phases.values())
    kept = _kept_slices(study, chosen)
    places = np.ix_(chosen, kept)
    labels = study.labels[places]
    is_left_out = ~study.counted[places][..., None, None]
    labels[is_left_out & (labels != RIGHT_VENTRICLE)] = 0  # leaving out is about the left ventricle alone
    has_right = right_ventricle and _is_drawn_throughout(labels, RIGHT_VENTRICLE)
    if not has_right:
        labels[labels == RIGHT_VENTRICLE] = 0

    pixel_mm = study.scale.pixel_mm
    spacing = (pixel_mm[0], pixel_mm[1]) if pixel_mm else None
    return [
        Exam(
            patient=study.name,
            phase=name,
            stack=Stack(pixels.astype(np.float32) / 255, spacing),
            labels=own_labels,
            slice_spacing=_slice_spacing(study, kept),
            has_walls=_is_drawn_throughout(labels, MYOCARDIUM),
            name=f"phase {phases[name]}",
            has_right_ventricle=has_right,
        )
        for name, pixels, own_labels in zip(phases, study.image.pixels[places], labels, strict=True)
    ]


def _cavity_slices(study: Study) -> np.ndarray:
    """Mark the (phase, slice) whose cavity counts."""
    return (study.labels == CAVITY).any(axis=(2, 3)) & study.counted


def _kept_slices(study: Study, phases: list[int]) -> list[int]:
    """Drop the slices whose labels do not describe their image, from all phases alike so that these keep one grid.

    Beyond its ends, a slice without a cavity rightly shows no ventricle. Within it, that slice was spoiled, as was
    one whose contours are interpolated.
    """
    dropped = set()
    for phase, has_cavity in zip(phases, _cavity_slices(study)[phases], strict=True):
        within = np.maximum.accumulate(has_cavity) & np.maximum.accumulate(has_cavity[::-1])[::-1]
        dropped |= set(np.flatnonzero(within & ~has_cavity).tolist())
        dropped |= {index for index in range(len(has_cavity)) if study.origin_at(phase, index) == "interpolated"}
    return [index for index in range(study.counted.shape[1]) if index not in dropped]


def _is_drawn_throughout(labels: np.ndarray, label: int) -> bool:
    drawn, cavities = ((labels == value).any(axis=(2, 3)).sum(axis=1) for value in (label, CAVITY))
    return bool((drawn >= DRAWN_THROUGHOUT * cavities).all())


def _slice_spacing(study: Study, kept: list[int]) -> float | None:
    """Give the one distance between slices that an exam has. Uneven ones count as unknown."""
    if not study.scale.slab_mm:
        return None
    slabs = np.take(study.scale.slab_mm, kept)
    return float(slabs.mean()) if np.ptp(slabs) <= EVEN_SLABS_WITHIN * slabs.mean() else None
