"""`edgewalk demo`: both jobs on simulated scans."""

import shlex
from pathlib import Path

from edgewalk.console import tell
from edgewalk.cscr.batch import Measuring, measure_all
from edgewalk.cscr.follow_up import write_follow_up
from edgewalk.datamodules.simulation.files import phantom_cine, write_nifti, write_radial_scans
from edgewalk.errors import InputError
from edgewalk.lv.batch import Segmenting, segment_all
from edgewalk.results.batch import BatchOptions

PIXEL_UM = [8.0, 4.0]
LESION_WIDTHS = {"simulated-visit-1": 380, "simulated-visit-2": 230}  # pixels


def run_demo(out: Path) -> None:
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out}: is not empty; name a new folder with -o")
    scans = out / "scans"
    tell(f"Writing simulated scans to {scans}")
    heart = phantom_cine(seed=1001, phases=20, size=176)
    cine = write_nifti(scans / "simulated-heart.nii.gz", heart.voxels, heart.spacing)
    visits = [
        write_radial_scans(scans / name, count=12, width=width, seed=7032) for name, width in LESION_WIDTHS.items()
    ]

    segment_all([cine], out / "lv", Segmenting(), BatchOptions())
    measure_all(visits, out / "cscr", Measuring(pixel_size=PIXEL_UM, radial=True), BatchOptions())
    before, after = (out / "cscr" / visit.name for visit in visits)
    write_follow_up([before, after], out / "follow-up.html")
    for page in (out / "lv/simulated-heart/report.html", before / "report.html"):
        tell(f"Open {page}")
    for task, what in (("lv", "the heart"), ("cscr", "the eye")):
        tell(f"To check and correct {what} in the browser: edgewalk review {shlex.quote(str(out / task))}")
