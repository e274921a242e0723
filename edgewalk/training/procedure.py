"""One training, of either task: data, model, stages, stored weights, scores."""

from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from edgewalk.console import tell
from edgewalk.evaluation.registry import MAIN_SCORE
from edgewalk.evaluation.sets import set_tags
from edgewalk.evaluation.summary import print_summary
from edgewalk.models.devices import training_device
from edgewalk.models.model import Model, Provenance
from edgewalk.settings.run import RunSettings
from edgewalk.tracking.runs import RunRequest, TrackedRun, tracked_run
from edgewalk.training.cscr import CscrTask
from edgewalk.training.fine_tuning import for_fine_tuning
from edgewalk.training.first_weights import copy_weights, load_first_model, with_geometry_of
from edgewalk.training.lv import LVTask
from edgewalk.training.seen import fingerprints_by_pseudonym, patients_were, seen_patients
from edgewalk.training.stages import StageTrainer
from edgewalk.training.task import Task

TASKS: dict[str, type[Task]] = {"lv": LVTask, "cscr": CscrTask}


def train(settings: RunSettings) -> str:
    """Train and score a model, or continue the unfinished run with these settings. Returns the run's id."""
    device = training_device(settings.accelerator, settings.devices)
    first = load_first_model(settings)
    if first:
        settings = with_geometry_of(first, for_fine_tuning(first, settings))
    task = TASKS[settings.task](settings)
    torch.manual_seed(settings.seed)
    model = task.build_model()
    inherited = first.provenance if first else Provenance()
    if first:
        copy_weights(first, model)
        _leave_out_seen(task, inherited)
    request = _request(task, device)
    with tracked_run(request, skip_finished=bool(settings.skip_finished)) as run:
        if run.finished:
            tell(f"Skipped {settings.variant or 'a run'}: it finished as run {run.id}.")
            return run.id
        tell(f"{request.name}: {task.describe_split()}")
        training_key = run.data_key + "".join(case.pseudonym for case in task.parts["train"])
        task.fit(model.to(device), StageTrainer(task.settings, run, training_key, device))
        stored = _store(model, run, _provenance(task, request.name, run.id, inherited), device)
        for part in ("val", "test"):
            if task.parts[part]:
                task.log_scores(stored, run, part)
    if not settings.parent:  # a study prints one table for all its runs
        print_summary(run.id)
    return run.id


def data_tags(task: Task) -> dict[str, object]:
    """Give the tags that a study shares with its runs."""
    settings = task.settings
    return {
        "task": settings.task,
        "budget": settings.budget,
        **set_tags(task.sets),
        "simulated_data": "false" if settings.data else "true",
    }


def _request(task: Task, device: torch.device) -> RunRequest:
    """Name and tag the run, alike for every model so that they line up in MLflow."""
    settings = task.settings
    model = settings.variant or task.model_name
    name = model + task.run_name_suffix
    if settings.fold:
        name += f"-fold{settings.fold}"
    tags = {"model": model, "preset": settings.preset, "seed": settings.seed, "fold": settings.fold}
    return RunRequest(
        name=name,
        experiment=settings.experiment,
        params=settings.experiment_values(),
        data_key=task.data_key,
        listing_key=task.listing_key,
        tags=data_tags(task) | tags | {"device": device.type},
        parent=settings.parent,
        headline=MAIN_SCORE[settings.task].key,
    )


def _leave_out_seen(task: Task, inherited: Provenance) -> None:
    seen = seen_patients(task.parts["test"], inherited)
    if seen:
        task.parts["test"] = [case for case in task.parts["test"] if case.patient not in seen]
        subject = "that patient is" if len(seen) == 1 else "they are"
        fate = f"{subject} left out of the test scores" if task.parts["test"] else "that is all, so nothing is tested"
        tell(f"{patients_were(len(seen), 'test')} in the first weights' training or validation data; {fate}.")


def _provenance(task: Task, run_name: str, run_id: str, inherited: Provenance) -> Provenance:
    settings = task.settings
    terms = task.terms
    if inherited.terms and inherited.terms not in terms:
        terms += f" Also those of its first weights: {inherited.terms}"
    seen = task.parts["train"] + task.parts["val"]
    return Provenance(
        name=f"{settings.task}-{run_name}",
        trained_on=task.describe_training_data() if settings.data else "simulated scans",
        terms=terms,
        seen=sorted({*inherited.seen, *(case.pseudonym for case in seen)}),
        fingerprints=fingerprints_by_pseudonym(seen, inherited.fingerprints),
        held_out=sorted({case.own_pseudonym for case in task.parts["test"]}),
        run_id=run_id,
    )


def _store[AnyModel: Model](model: AnyModel, run: TrackedRun, provenance: Provenance, device: torch.device) -> AnyModel:
    """Log the model and load it back, so that scores are those of the weights as stored."""
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        model.save(folder, provenance)
        run.log_folder(folder, "model")
        stored = type(model).load(folder, device)
    run.log_metrics({"parameters": sum(parameter.numel() for parameter in model.parameters())})
    return stored
