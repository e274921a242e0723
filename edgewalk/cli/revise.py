"""`edgewalk revise`. It imports what it needs, so that the other commands start fast."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from edgewalk.cli.options import HeartRate, Height, Weight
from edgewalk.errors import InputError

if TYPE_CHECKING:
    from edgewalk.results.job import Job


def revise(
    folder: Annotated[Path, Argument(help="One result's folder, or a whole output folder.")],
    ed: Annotated[int | None, Option(metavar="N", help="The end-diastolic phase, counted from 0.")] = None,
    es: Annotated[int | None, Option(metavar="N", help="The end-systolic phase.")] = None,
    leave_out: Annotated[
        list[str] | None,
        Option(
            metavar="SLICES",
            help="Slices that do not count, from 0: 10,11 in all phases, 0@es in one, 0@5-12 in a run.",
        ),
    ] = None,
    put_in: Annotated[
        list[str] | None,
        Option(metavar="SLICES", help="Slices that count, likewise. The agent traces any without a contour."),
    ] = None,
    pin: Annotated[
        list[str] | None,
        Option(
            metavar="SLICE@PHASE:X,Y",
            help="Have the agent retrace the cavity through a pixel, as in 3@es:120,96.5. "
            "Add :epicardium or :right_ventricle for those. Repeat it for more pins.",
        ),
    ] = None,
    unpin: Annotated[
        list[str] | None,
        Option(metavar="SLICE@PHASE", help="Take a contour's pins off, likewise. With :X,Y, only that one."),
    ] = None,
    height: Height = None,
    weight: Weight = None,
    heart_rate: HeartRate = None,
    accept: Annotated[bool, Option("--accept", help="Mark the result as checked and right.")] = False,
    reject: Annotated[bool, Option("--reject", help="Mark it as not to be used.")] = False,
    note: Annotated[str | None, Option(metavar="TEXT", help="Add a note, which the tables show.")] = None,
    by: Annotated[
        str | None, Option(metavar="NAME", envvar="EDGEWALK_USER", help="Who is correcting, for the record.")
    ] = None,
    history: Annotated[bool, Option("--history", help="List every correction by number, and change nothing.")] = False,
    undo: Annotated[str | None, Option(metavar="N|last", help="Undo one correction, or an earlier undo.")] = None,
    reset: Annotated[bool, Option("--reset", help="Undo all corrections and verdicts. Notes stay.")] = False,
    model: Annotated[
        str | None, Option(help="For --put-in and --pin: a run id or folder, in place of the shipped weights.")
    ] = None,
    dicom_seg: Annotated[Path | None, Option(metavar="DICOM_FOLDER", help="Write DICOM Segmentations too.")] = None,
) -> None:
    """Correct, accept or reject a result, and take in edits to mask.nii.gz and the tables."""
    from edgewalk.lv.body import given_body
    from edgewalk.lv.revising import StudyOptions, revise_study
    from edgewalk.results.folder import task_of
    from edgewalk.results.revising import Review, revise_result, tell_history

    if accept and reject:
        raise InputError("give --accept or --reject, not both")
    review = Review(
        reset=reset, undo=undo, note=note, by=by, verdict="accepted" if accept else "rejected" if reject else None
    )
    body = given_body(height, weight, heart_rate)
    study_options = StudyOptions(
        ed=ed,
        es=es,
        leave_out=_joined(leave_out),
        put_in=_joined(put_in),
        pin=tuple(pin or ()),
        unpin=tuple(unpin or ()),
        model=model,
        dicom_seg=dicom_seg,
        body=body,
    )
    has_study_options = study_options != StudyOptions()
    has_options = has_study_options or not review.asks_for_nothing

    path = folder.resolve()
    job = _jobs().get(task_of(path) or "")
    if job is None:
        _revise_all(folder, by, has_options or history)
    elif history:
        if has_options:
            raise InputError("--history changes nothing, so it takes no other options")
        tell_history(job, job.folder_type(path))
    elif job.task == "lv":
        revise_study(path, review, study_options)
    elif has_study_options:
        raise InputError(
            f"{folder}: is an OCT examination, with no phases or slices; edit its tips in measurements.csv"
        )
    else:
        revise_result(job, job.folder_type(path), review)


def _joined(values: list[str] | None) -> str | None:
    return ",".join(values) if values else None


def _jobs() -> dict[str, Job]:
    from edgewalk.cscr.storage import CSCR_JOB
    from edgewalk.lv.storage import LV_JOB

    return {job.task: job for job in (LV_JOB, CSCR_JOB)}


def _revise_all(out: Path, by: str | None, has_options: bool) -> None:
    from edgewalk.results.cohort import Cohort
    from edgewalk.results.revising import revise_cohort
    from edgewalk.results.stored import RESULT, read_json

    cohort = next(filter(None, (Cohort.at(out, job) for job in _jobs().values())), None)
    if cohort is None:
        if (out / RESULT).exists():
            read_json(out / RESULT)  # it is damaged or of a later release, and this says which
        raise InputError(f"{out}: neither a result's folder nor an output folder of `segment` or `measure`")
    if has_options:
        raise InputError(
            f"{out}: holds many results, and these options are for one; name its folder, as in {out / 'NAME'}"
        )
    raise typer.Exit(0 if revise_cohort(cohort, by) else 1)
