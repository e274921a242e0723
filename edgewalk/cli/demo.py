"""`edgewalk demo`: both jobs on simulated scans."""

from pathlib import Path

from edgewalk.console import tell
from edgewalk.cscr.batch import measure_all, read_examination
from edgewalk.cscr.model import CscrModel
from edgewalk.cscr.report import write_follow_up
from edgewalk.datamodules.simulation.files import phantom_cine, write_nifti, write_radial_scans
from edgewalk.errors import InputError
from edgewalk.lv.batch import segment_all
from edgewalk.lv.model import LVModel
from edgewalk.models.loading import load_model

PIXEL_UM = (8.0, 4.0)


def run_demo(out: Path) -> None:
    if out.exists() and any(out.iterdir()):
        raise InputError(f"{out}: is not empty; name a new folder with -o")
    tell(f"Writing simulated scans to {out / 'scans'}")
    voxels, _, spacing = phantom_cine(seed=1001, phases=20, size=176)
    cine = write_nifti(out / "scans" / "simulated-heart.nii.gz", voxels, spacing)
    visits = [
        write_radial_scans(out / "scans" / f"simulated-visit-{n}", 12, width, 7032) for n, width in ((1, 380), (2, 230))
    ]
    segment_all([cine], out / "lv", load_model(LVModel, None, "cpu"), tell)
    measure_all(visits, out / "cscr", load_model(CscrModel, None, "cpu"), tell, pixel_size=PIXEL_UM, radial=True)
    before, after = (read_examination(out / "cscr" / visit.name) for visit in visits)
    write_follow_up(before, after, out / "follow-up.html")
    for page in ("lv/simulated-heart/report.html", "cscr/simulated-visit-1/report.html", "follow-up.html"):
        tell(f"Open {out / page}")
