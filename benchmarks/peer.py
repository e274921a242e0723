"""The ACDC model of the `myopari` package over NIfTI volumes: read, segment, write masks. Run as a script."""

import sys
from importlib.util import find_spec
from pathlib import Path

import cv2
import nibabel
import numpy as np
import onnxruntime

SIDE = 256  # the model's input


def main(scans: Path, out: Path) -> None:
    package = find_spec("myopari")  # importing it would need napari
    assert package and package.origin
    session = onnxruntime.InferenceSession(Path(package.origin).parent / "Resources" / "tiramisu_acdc_fp32.onnx")
    out.mkdir()
    for path in sorted(scans.iterdir()):
        image = nibabel.load(path)
        voxels = image.get_fdata(dtype=np.float32)
        slices = [cv2.resize(one / voxels.max(), (SIDE, SIDE)) for one in voxels.T]
        labels = [session.run(None, {"input": one[None, None]})[0][0].argmax(0).astype(np.uint8) for one in slices]
        nibabel.save(nibabel.Nifti1Image(np.stack(labels).T, image.affine), out / path.name)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
