"""The ACDC model of the `myopari` package over NIfTI volumes: read, segment, write masks. Run as a script."""

import sys
from importlib.util import find_spec
from pathlib import Path

import cv2
import nibabel
import numpy as np
import onnxruntime

SIDE = 256  # the model's input


def load_session() -> onnxruntime.InferenceSession:
    package = find_spec("myopari")  # importing it would need napari
    assert package and package.origin
    return onnxruntime.InferenceSession(Path(package.origin).parent / "Resources" / "tiramisu_acdc_fp32.onnx")


def segment_slice(session: onnxruntime.InferenceSession, image: np.ndarray) -> np.ndarray:
    batch = cv2.resize(image, (SIDE, SIDE))[None, None]
    outputs = session.run(None, {"input": batch})
    (class_scores,) = outputs[0]
    return class_scores.argmax(0).astype(np.uint8)


def main(scans: Path, out: Path) -> None:
    session = load_session()
    out.mkdir()
    for path in sorted(scans.iterdir()):
        volume = nibabel.load(path)
        voxels = volume.get_fdata(dtype=np.float32)
        labels = [segment_slice(session, image / voxels.max()) for image in voxels.T]
        nibabel.save(nibabel.Nifti1Image(np.stack(labels).T, volume.affine), out / path.name)


if __name__ == "__main__":
    _, scans_folder, out_folder = sys.argv
    main(Path(scans_folder), Path(out_folder))
