"""A pydicom plugin that decodes JPEG, lossy and lossless, with imagecodecs.

Of pydicom's own plugins, pylibjpeg-libjpeg is GPL, Pillow reads only lossy 8-bit JPEG, and GDCM refuses 12-bit lossy
JPEG and can abort the process on a damaged frame.
"""

from typing import Any

import imagecodecs
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import DecodeRunner
from pydicom.uid import JPEGTransferSyntaxes

PLUGIN = "edgewalk"
END_OF_IMAGE = b"\xff\xd9"


def plugin_for(transfer_syntax: str) -> str:
    """Name the `decoding_plugin` to ask pydicom for. An empty name leaves the choice to it."""
    return PLUGIN if is_available(transfer_syntax) else ""


def is_available(transfer_syntax: str) -> bool:
    """Say whether this plugin decodes the syntax. pydicom calls it by this name."""
    return transfer_syntax in JPEGTransferSyntaxes


def decode_frame(encoded: bytes, runner: DecodeRunner) -> bytes:
    if END_OF_IMAGE not in encoded:  # libjpeg would make up the missing rows
        raise ValueError("the frame is cut short")
    # The file's header has passed the size limits; the frame's own has not, and must not decide the memory taken.
    # Plain bytes, which the stubs do not allow for, suit whichever precision the frame turns out to have.
    room: Any = bytearray(runner.frame_length(unit="pixels") * runner.pixel_dtype.itemsize)
    # pydicom converts colours itself, so they come out as they are stored.
    colours = "RGB" if runner.samples_per_pixel > 1 else None
    pixels = imagecodecs.jpeg8_decode(encoded, colorspace=colours, outcolorspace=colours, out=room)
    runner.set_option("planar_configuration", 0)
    return pixels.astype(runner.pixel_dtype).tobytes()


for syntax in JPEGTransferSyntaxes:
    get_decoder(syntax).add_plugin(PLUGIN, (__name__, decode_frame.__name__))
