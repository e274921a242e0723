"""What a training or an evaluation prints when it ends."""

from rich.console import Console
from rich.table import Table

from edgewalk.failures import tell
from lightning_modules import store

HEADLINES = {
    "f_measure": "F (paper's crop)",
    "apd": "APD (px of that crop)",
    "apd_mm": "APD (mm)",
    "good_contours": "good contours",
    "closed": "traces closed",
    "dice": "3D Dice",
    "dice_ed": "3D Dice, ED",
    "dice_es": "3D Dice, ES",
    "myocardium_dice": "myocardium Dice",
    "hausdorff_mm": "Hausdorff (mm)",
    "ef_error": "EF error (points)",
    "aed": "AED (px)",
    "aed_median": "median error (px)",
    "within_10px": "within 10 px",
    "unanswered": "tips unanswered",
    "diameter_error": "diameter error (px)",
    "correction_rate": "correction rate",
    "false_alarms_normal": "false alarms, normal",
    "false_alarms_without_fluid": "false alarms, other",
}
COLUMNS = {"val": "val", "test": "test", "test/without_agent": "test, no agent", "test/mean_shape": "test, mean shape"}
COLUMNS |= {"test/simulated": "test, simulated"}


def print_summary(run_id: str) -> None:
    data = store.find_run(run_id).data
    columns = [prefix for prefix in COLUMNS if any(f"{prefix}/{key}" in data.metrics for key in HEADLINES)]
    made_up = {prefix for prefix in columns if data.tags.get(f"{prefix.split('/')[0]}_lesions") == "simulated"}
    table = Table("", *(COLUMNS[prefix] + " (simulated)" * (prefix in made_up) for prefix in columns))
    table.title = "Scores on simulated data" if data.tags["simulated_data"] == "true" else "Scores"
    for key, label in HEADLINES.items():
        values = [data.metrics.get(f"{prefix}/{key}") for prefix in columns]
        if any(value is not None for value in values):
            table.add_row(label, *("" if value is None else f"{value:.4g}" for value in values))
    Console().print(table)
    name = f"{'test' if 'test' in columns else 'val'}_{'traces' if data.tags['task'] == 'lv' else 'paths'}.png"
    folder = store.home() / "pictures" / run_id
    folder.mkdir(parents=True, exist_ok=True)
    with store.artifact(run_id, f"pictures/{name}") as picture:
        (folder / name).write_bytes(picture.read_bytes())
    tell(f"Run:     {run_id}")
    tell(f"Picture: {folder / name}")
    tell("MLflow:  run `make ui` (or `edgewalk ui`), then open http://127.0.0.1:5000")
