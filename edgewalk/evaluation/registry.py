"""Every score that a run logs: its key, its label and where it is shown. Keys are part of the stored format."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Score:
    key: str  # below `val/` or `test/`
    label: str
    digits: int
    in_summary: bool = True  # printed when a run ends
    in_comparison: bool = True  # a column of `edgewalk compare`


@dataclass(frozen=True)
class Variant:
    """Another way of answering that is scored on the same cases, below a prefix of its own."""

    key: str
    label: str


F_MEASURE = Score("f_measure", "F", 4)
EF_ERROR = Score("ef_error", "EF error", 2)
AED = Score("aed", "AED px", 2)
PARAMETERS = Score("million_parameters", "M parameters", 2)
TRAINING_TIME = Score("minutes", "Training min", 1)

# Means over slices, in the paper's crop.
CROP_SCORES = (
    F_MEASURE,
    Score("precision", "Precision", 3, in_summary=False),
    Score("recall", "Recall", 3, in_summary=False),
    Score("apd", "APD px", 2),
    Score("apd_mm", "APD mm", 2, in_comparison=False),
    Score("closed", "Closed", 3),
    Score("good_contours", "Good", 3),
)
# The same, of the paper's agent alone: shares of its walks, and each published reward's sum over a walk.
WALK_SCORES = (
    Score("turned_back", "Turned back", 3),
    Score("stalled", "Stalled", 3),
    Score("reward_rd", "Reward Rd", 1),
    Score("reward_re", "Reward Re", 1),
    Score("reward_rp", "Reward Rp", 1),
)
DICE_ED = Score("dice_ed", "Dice ED", 4)
DICE_ES = Score("dice_es", "Dice ES", 4)
WHOLE_IMAGE_SCORES = (
    Score("dice", "3D Dice", 4),
    DICE_ED,
    DICE_ES,
    Score("myocardium_dice", "Wall Dice", 3),
    EF_ERROR,
    Score("hausdorff_mm", "HD mm", 1),
    Score("volume_error_ml", "Volume error ml", 1, in_summary=False, in_comparison=False),
)
# More of whole images, which the papers' tables leave out.
HEART_SCORES = (
    Score("ef_bias", "EF bias", 2),
    Score("rv_dice_ed", "RV Dice ED", 3),
    Score("rv_dice_es", "RV Dice ES", 3),
    Score("rv_ef_error", "RV EF error", 2),
    Score("thickness_error_mm", "Thickness error mm", 2),
)
# Over patients. A run with several sets also has them for all sets together.
DOUBT_SCORES = (
    Score("ef_in_range", "True EF in range", 2),
    Score("ef_range_width", "Median width", 1),
    Score("ef_errors_doubtful", "Errors > 5 doubtful", 2),
    Score("doubtful", "All doubtful", 2),
)
KEY_POINT_SCORES = (
    AED,
    Score("aed_median", "Median", 2),
    Score("aed_left", "AED left", 2, in_summary=False, in_comparison=False),
    Score("aed_right", "AED right", 2, in_summary=False, in_comparison=False),
    Score("aed_by_patient", "AED by patient", 2, in_summary=False, in_comparison=False),
    Score("within_10px", "Within 10 px", 3),
    Score("unanswered", "Unanswered", 3),
    Score("correction_rate", "Corrected", 3),
    Score("diameter_error", "Diameter error", 1),
    Score("outline_dice", "Outline Dice", 3),
    Score("area_error", "Area error", 3),
    Score("false_alarms_normal", "False alarms, normal", 3),
    Score("false_alarms_without_fluid", "False alarms, other", 2),
    Score("false_alarms_decoys", "False alarms, decoys", 2),
    Score("sure_alarms_decoys", "Decoys taken without doubt", 2),
    Score("no_retina", "No retina found", 3, in_comparison=False),
    Score("errors_flagged", "Errors flagged", 2),
    Score("good_scans_flagged", "Good scans flagged", 2),
    Score("scans_flagged", "Scans flagged", 2, in_summary=False),
    Score("lesion_scans_flagged", "Lesion scans flagged", 2, in_summary=False, in_comparison=False),
    Score("simulated/aed", "Simulated AED", 2, in_summary=False),
    Score("ms_per_scan", "ms a scan", 0, in_summary=False),
)

PAPER_SCORES = {"lv": CROP_SCORES + WALK_SCORES + WHOLE_IMAGE_SCORES, "cscr": KEY_POINT_SCORES}
SCORES = PAPER_SCORES | {"lv": PAPER_SCORES["lv"] + HEART_SCORES + DOUBT_SCORES}
# The Markdown tables of `edgewalk compare`: the papers', and short ones for LV runs.
PAPER_TABLE, HEART_TABLE, DOUBT_TABLE = "paper", "heart", "doubt"
SHORT_TABLES = {HEART_TABLE: (DICE_ED, DICE_ES, EF_ERROR, *HEART_SCORES), DOUBT_TABLE: DOUBT_SCORES}
MAIN_SCORE = {"lv": F_MEASURE, "cscr": AED}
COSTS = (PARAMETERS, TRAINING_TIME)

WITHOUT_AGENT = Variant("without_agent", "without agent")
DEFAULT_CONVENTION = Variant("default_convention", "default convention")
MEAN_SHAPE = Variant("mean_shape", "mean shape")
SIMULATED = Variant("simulated", "simulated")


def simulated_lesions_tag(prefix: str) -> str:
    """Name the tag of a run whose scans below this prefix, such as `val`, have no real lesion but simulated ones."""
    return f"{prefix}_lesions"
