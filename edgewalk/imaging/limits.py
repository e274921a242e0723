"""The most that edgewalk reads. Each is far above a real study, and is checked before memory is taken."""

from edgewalk.errors import InputError

# These are judgements. docs/using.md lists the upper limits for users.
MOST_FILES_SEARCHED = 2_000_000  # files and folders below one input: 5,000 DICOM studies of 400 images
MOST_FILES = 30_000  # in one study or examination
MOST_IMAGES = 3_000  # in an MRI study, or frames or pages in a file
SHORTEST_SIDE = 16  # of a slice or a picture, in pixels

MOST_VOXELS = 200_000_000  # in an MRI study
LONGEST_MRI_SIDE = 2_048
MOST_HEADER_BYTES = 100_000_000  # a NIfTI header with its extensions

MOST_PICTURE_PIXELS = 40_000_000
MOST_PIXELS_IN_FILE = 400_000_000  # over all its pages or B-scans
MOST_XML_BYTES = 300_000_000  # a Heidelberg export


def check_mri_size(width: int, height: int, images: int) -> None:
    if min(width, height) < SHORTEST_SIDE or images < 1:
        raise InputError(f"slices of {width} x {height} pixels are too small to hold a heart")
    refuse_past(
        (max(width, height), LONGEST_MRI_SIDE, "pixels along a side"),
        (images, MOST_IMAGES, "images"),
        (width * height * images, MOST_VOXELS, "voxels"),
    )


def check_picture_size(width: int, height: int, pages: int = 1) -> None:
    if min(width, height) < SHORTEST_SIDE:
        raise InputError(f"a picture of {width} x {height} pixels is too small to hold a scan")
    refuse_past(
        (width * height, MOST_PICTURE_PIXELS, "pixels"),
        (pages, MOST_IMAGES, "pages"),
        (width * height * pages, MOST_PIXELS_IN_FILE, "pixels in all"),
    )


def refuse_past(*limits: tuple[int, int, str]) -> None:
    """Refuse the first amount that is past its limit. Each is given as (amount, limit, what is counted)."""
    for amount, limit, what in limits:
        if amount > limit:
            raise InputError(f"{amount:,} {what} is past the limit of {limit:,}")
