"""The most that edgewalk reads. Each is far above a real study, and is checked before memory is taken."""

from edgewalk.errors import InputError

MOST_VOXELS = 200_000_000
MOST_IMAGES = 3_000
MOST_FILES = 30_000
MOST_HEADER_BYTES = 100_000_000
MOST_XML_BYTES = 300_000_000
LONGEST_MRI_SIDE = 2_048
SHORTEST_SIDE = 16
MOST_PICTURE_PIXELS = 40_000_000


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
    refuse_past((width * height, MOST_PICTURE_PIXELS, "pixels"), (pages, MOST_IMAGES, "pages"))
    refuse_past((width * height * pages, MOST_VOXELS * 2, "pixels in all"))


def refuse_past(*limits: tuple[int, int, str]) -> None:
    for found, limit, what in limits:
        if found > limit:
            raise InputError(f"{found:,} {what} is past the limit of {limit:,}")
