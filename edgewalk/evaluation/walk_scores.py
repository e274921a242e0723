"""How the paper's agent walked: whether it turned back or stalled, and what it earned."""

import numpy as np

from edgewalk.imaging.mri.stacks import PAPER_CROP_SIZE
from edgewalk.rl.grid_tracing import published_returns

TURN_BACK_DEGREES = 30  # about nine steps along the contour, far more than a sidestep; a judgement


def score_walk(walk: np.ndarray, mask: np.ndarray, stride: int) -> dict[str, float]:
    """Give the `WALK_SCORES` of one walk in the paper's crop. It has stalled if Rp ever charged it for huddling."""
    returns = published_returns(walk, mask, stride)
    scores = {"turned_back": float(turns_back(walk)), "stalled": float(returns["Rp"] < 0)}
    return scores | {f"reward_{term.lower()}": total for term, total in returns.items()}


def turns_back(walk: np.ndarray) -> bool:
    """Tell whether a walk goes more than `TURN_BACK_DEGREES` each way round the crop's centre."""
    x, y = (walk - (PAPER_CROP_SIZE - 1) / 2).T
    angle = np.degrees(np.unwrap(np.arctan2(y, x)))
    clockwise = (angle - np.minimum.accumulate(angle)).max()
    anticlockwise = (np.maximum.accumulate(angle) - angle).max()
    return bool(min(clockwise, anticlockwise) > TURN_BACK_DEGREES)
