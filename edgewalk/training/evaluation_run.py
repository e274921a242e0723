"""`edgewalk evaluate`: any model on any labelled set, as a run of its own."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from edgewalk.console import tell
from edgewalk.cscr.model import CscrModel
from edgewalk.datamodules.copies import Case, check_stated_parts, find_copies
from edgewalk.datamodules.sets import REVIEWED
from edgewalk.datamodules.splits import PARTS, split_table
from edgewalk.errors import InputError, prefix_errors
from edgewalk.evaluation.pin_scores import log_pin_scores
from edgewalk.evaluation.registry import MAIN_SCORE
from edgewalk.evaluation.scoring import log_cscr_scores, log_doubt_check, log_lv_scores, log_other_exports
from edgewalk.evaluation.sets import LAYOUTS_TAG, set_tags
from edgewalk.evaluation.summary import print_summary
from edgewalk.lv.model import LVModel
from edgewalk.models.loading import model_folder
from edgewalk.models.model import Model, read_description
from edgewalk.settings.sets import SetSettings
from edgewalk.tracking.runs import RunRequest, TrackedRun, tracked_run
from edgewalk.training.oct_folders import check_oct_folders
from edgewalk.training.reviewed_scans import load_oct_sets
from edgewalk.training.reviewed_studies import load_lv_sets
from edgewalk.training.seen import patients_were, seen_patients
from edgewalk.training.task import note_pseudonyms

SIMULATED_LESIONS = 100


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    """The command's options."""

    sets: list[SetSettings]
    split: str | None  # None takes the patients that the model has not seen
    degraded: bool
    pins: bool = False


def evaluate(model: str, task: str, options: Evaluation) -> str:
    """Score a run's model, an exported folder or `task`'s shipped weights. Returns the new run's id."""
    if task not in MAIN_SCORE:
        raise InputError(f"--task {task} must be {' or '.join(MAIN_SCORE)}")
    values = [value for given in options.sets for value in (given.label, given.wall_label, given.rv_label)]
    if any(value is not None and value < 1 for value in values):
        raise InputError("--label, --wall-label and --rv-label must be at least 1, as 0 is the background")
    if options.split not in (None, *PARTS, "all"):
        raise InputError(f"--split {options.split} must be {', '.join(PARTS)} or all")
    with model_folder(model, task) as folder:
        if read_description(folder).task == LVModel.task:
            run = _evaluate_lv(LVModel.load(folder), options)
        else:
            run = _evaluate_cscr(CscrModel.load(folder), options)
    print_summary(run.id)
    return run.id


def _evaluate_lv(model: LVModel, options: Evaluation) -> TrackedRun:
    right_ventricle = model.settings.right_ventricle is not None
    if not right_ventricle and any(given.rv_label for given in options.sets):
        raise InputError("--rv-label needs a model that traces the right ventricle, and this one does not")
    sets = [
        given._replace(convention=model.convention_named(given.convention)) if given.convention else given
        for given in options.sets
    ]
    loaded = load_lv_sets(sets, phantoms=0, right_ventricle=right_ventricle, scored=model)
    for data_set in loaded.sets:
        if len(model.settings.conventions) > 1 and data_set.convention not in model.settings.conventions:
            tell(f"{data_set.name}: scored in the convention {model.convention}; --convention chooses another.")
    parts = [options.split or ("test" if split_table(_folder(given)) else "all") for given in options.sets]
    if set(parts) != {"all"}:
        check_stated_parts(find_copies(loaded.exams), loaded.stated_parts)
    exams = []
    for given, data, part in zip(options.sets, loaded.data, parts, strict=True):
        with loaded.naming(given):
            exams += _unseen(data.part(part), part, model, options)
    note_pseudonyms(loaded.key, exams)
    with _evaluation_run(model, options, set_tags(loaded.sets), loaded.key) as run:
        log_lv_scores(run, model, loaded.sets, exams, "test", split=options.split)
        if options.degraded:
            log_doubt_check(run, model, loaded.sets, exams)
        if options.pins:
            log_pin_scores(run, model, loaded.sets, exams)
    return run


def _evaluate_cscr(model: CscrModel, options: Evaluation) -> TrackedRun:
    if options.pins or any(given.convention or given.rv_label for given in options.sets):
        raise InputError("--convention, --rv-label and --pins are for LV models")
    settings = model.settings
    loaded = load_oct_sets(options.sets, settings.denoise, settings.standard_height, drawn=0, scored=model)
    check_oct_folders([_folder(given) for given in options.sets], loaded.data)
    scans = []
    for given, data in zip(options.sets, loaded.data, strict=True):
        has_test = data.fixed_split and (data.layout != REVIEWED or split_table(_folder(given)))
        part = options.split or ("test" if has_test else "all")
        with prefix_errors(_folder(given)) if len(options.sets) > 1 else nullcontext():
            if part != "all" and not data.fixed_split:
                raise InputError(f"--split {part} needs a splits.csv; without one, OCT data takes only --split all")
            own = [scan for scan in data.scans if part in ("all", data.fixed_split.get(scan.patient))]
            if not own:
                raise InputError(f"no patient is in the {part} split; --split all scores every patient")
            scans += _unseen(own, part, model, options)
    note_pseudonyms(loaded.key, scans)
    with _evaluation_run(model, options, set_tags(loaded.sets), loaded.key) as run:
        log_cscr_scores(run, model, loaded.sets, scans, "test", SIMULATED_LESIONS)
        if options.degraded:
            log_other_exports(run, model, loaded.sets, scans)
    return run


def _folder(given: SetSettings) -> Path:
    assert given.folder, "the built-in scans are not evaluated"
    return given.folder


def _evaluation_run(
    model: Model, options: Evaluation, data_tags: dict[str, str], data_key: str
) -> AbstractContextManager[TrackedRun]:
    name = str(model.provenance.name).removeprefix(f"{model.task}-")
    params: dict[str, object] = {"weights": model.weights_sha256, "split": options.split, "degraded": options.degraded}
    if options.pins:
        params["pins"] = True
    if any(given.convention for given in options.sets):
        params["convention"] = [given.convention for given in options.sets]
    scored_on = data_tags[LAYOUTS_TAG] if len(options.sets) == 1 else f"{len(options.sets)}-sets"
    request = RunRequest(
        name=f"{name}-on-{scored_on}",
        experiment=f"edgewalk-{model.task}",
        params=params,
        data_key=data_key,
        tags={
            "task": model.task,
            "model": name,
            **data_tags,
            "simulated_data": "false",
            "evaluates": model.provenance.run_id,
        },
        headline=MAIN_SCORE[model.task].key,
    )
    return tracked_run(request)


def _unseen[AnyCase: Case](cases: Sequence[AnyCase], part: str, model: Model, options: Evaluation) -> list[AnyCase]:
    """Leave out the patients of `part` that the model trained or validated on, unless a split was asked for."""
    seen = seen_patients(cases, model.provenance)
    kept = [case for case in cases if options.split or case.patient not in seen]
    if not kept and part == "all":
        raise InputError("the model has seen every patient here; --split all scores them anyway")
    if not kept:
        raise InputError(
            f"the model has seen every patient of the {part} split, and the other splits were not looked at; "
            f"--split {part} scores that split anyway, and --split all every patient"
        )
    if seen:
        subject = "that patient is" if len(seen) == 1 else "they are"
        fate = "scored too" if options.split else "left out"
        tell(f"{patients_were(len(seen), part)} in this model's training or validation data; {subject} {fate}.")
    return kept
