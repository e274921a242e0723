"""What an MR image shows by its header, where that is not the bright blood of a cine.

The names are vendors' habits and the thresholds judgements, with no measurement on record.
"""

import re

from edgewalk.imaging.dicom.frames import Frame

# Each completes "series 7 is ...". They are the only words about a series that results hold: a description may name
# the patient.
NOT_MAGNITUDE = "phase, real or imaginary images"
PROJECTION = "a projection"
INVERSION_RECOVERY = "inversion recovery (late enhancement)"
MAPPING = "T1 or T2 mapping"
PERFUSION = "perfusion"
TAGGING = "tagging"
FLOW = "flow imaging"
DIFFUSION = "diffusion"
DARK_BLOOD = "dark-blood spin echo"
LOCALISER = "a localiser"

# By a value of ImageType or FrameType after the first two, of ComplexImageComponent or of AcquisitionContrast.
KIND_OF_TERM = {
    **dict.fromkeys(("P", "PHASE", "PHASE MAP", "R", "REAL", "I", "IMAGINARY"), NOT_MAGNITUDE),
    **dict.fromkeys(("VELOCITY", "VELOCITY MAP"), NOT_MAGNITUDE),
    **dict.fromkeys(("FLOW ENCODED", "M PCA"), FLOW),
    **dict.fromkeys(("T1 MAP", "T2 MAP", "T2 STAR MAP", "R2 STAR MAP", "T1MAP", "T2MAP", "ECV MAP"), MAPPING),
    **dict.fromkeys(("PSIR", "STIR", "M IR"), INVERSION_RECOVERY),
    "PROJECTION IMAGE": PROJECTION,
    "PERFUSION": PERFUSION,
    "TAGGING": TAGGING,
    "DIFFUSION": DIFFUSION,
}
GE_COMPONENT = ("GEMS_PARM_01", 0x0043, 0x2F)  # 0 is magnitude
GE_OTHER_COMPONENTS = (1, 2, 3)
PHILIPS_PREPULSE = ("Philips Imaging DD 001", 0x2001, 0x1C)
SHORTEST_INVERSION_MS = 50  # cines often state 0


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![A-Z])(?:{pattern})(?![A-Z])")


# These are taken as cines, so "cine" in the name does not clear them.
NAMES_OF_OTHER_CINES = {
    TAGGING: _words(r"(?<!NO )(?<!NON )TAG(?:S|GED|GING)?|C?SPAMM"),
    FLOW: _words(r"Q?FLOW(?! ?COMP| ARTE?I?FACT)|VENC|PHASE CONTRAST|FL\dD\d+R?\d* V\d+"),
    INVERSION_RECOVERY: _words(r"TI ?SCOUT|LOOK ?LOCKER|CINE ?IR|IR ?CINE"),
}
NAMES_OF_OTHER_SCANS = {
    MAPPING: _words(r"(?:SH)?MOLLI|SASHA|(?:SMAR)?T[12] ?(?:STAR ?)?MAP(?:S|PING)?|T2 ?STAR|T2\*|MYOMAPS|ECV"),
    INVERSION_RECOVERY: _words(r"LGE|PSIR|(?:PS)?MDE|STIR|TIRM|(?:LATE|DELAYED) ?(?:GAD|GD|ENH)[A-Z]*"),
    PERFUSION: _words(r"PERF(?:USION)?|FIRST ?PASS"),
}
# Too short or too common to hold against a cine. "De" is also a word, as in "eje corto de VI".
NAMES_OF_OTHER_STILLS = {
    INVERSION_RECOVERY: _words(
        r"(?:^|(?<=/ ))DE|DE(?= ?(?:$|/|OVERVIEW|HIGH|TFI|TFL|TRUFI|MAG|SAX?\b|SS|[23]D))|DHE|LE(?= ?(?:$|/|SAX?\b))"
        r"|EGE|EARLY ?(?:GAD|GD|ENH)[A-Z]*|IR|IR(?:TFE|TFL|GRE|FSPGR|SSFP)|(?:TFI|TFL|TRUFI) MAG"
        r"|VIAB[A-Z]*|SCAR|DELAYED|TARD(?:IF|[IÍ]V?[OA])|SP(?:Ä|AE)T[A-Z]*"
    ),
    DARK_BLOOD: _words(r"HASTE|TSE|(?:SS)?FSE|(?:DARK|BLACK) ?BLOOD"),
}
CINE_NAME = re.compile(r"CINE|CINÉ|RETRO")
LOCALISER_NAME = _words(r"LOCALI[SZ]ER|SCOUT|SURVEY")
WHEN_TAKEN = _words(r"(?:PRE|POST|BEFORE|AFTER) (?:LGE|DE|PERF(?:USION)?)")  # as in "SA stack post perfusion"


def kind_of_frame(frame: Frame) -> str | None:
    """Name what sets an image apart from a cine's, by the attributes that can differ within a series."""
    group = "MRImageFrameTypeSequence"
    image_type = frame.texts("FrameType", group) or frame.texts("ImageType")
    terms = [*frame.texts("ComplexImageComponent", group), *image_type[2:], *frame.texts("AcquisitionContrast", group)]
    for term in terms:
        if kind := KIND_OF_TERM.get(term.replace("_", " ")):
            return kind
    return NOT_MAGNITUDE if frame.private(*GE_COMPONENT) in GE_OTHER_COMPONENTS else None


def kind_by_name(frame: Frame) -> str | None:
    """Name the scan other than a cine that a series is called after."""
    return _kind_called(frame, NAMES_OF_OTHER_SCANS)


def _kind_called(frame: Frame, names: dict[str, re.Pattern[str]]) -> str | None:
    name = WHEN_TAKEN.sub("", _name(frame))
    if CINE_NAME.search(name):
        return None
    return next((kind for kind, pattern in names.items() if pattern.search(name)), None)


def kind_of_series(frame: Frame) -> str | None:
    """Name what sets a series apart from a cine even if it is timed like one, from one of its frames."""
    name = _name(frame)
    for kind, pattern in NAMES_OF_OTHER_CINES.items():
        if pattern.search(name):
            return kind

    if {"GRID", "LINE"} & set(frame.texts("Tagging", "MRImagingModifierSequence")):
        return TAGGING
    if "YES" in frame.texts("PhaseContrast"):
        return FLOW
    is_inverted = (
        "IR" in frame.texts("ScanningSequence")
        or "YES" in frame.texts("InversionRecovery", "MRModifierSequence")
        or frame.private(*PHILIPS_PREPULSE) == "INV"
    )
    inversion_ms = frame.number("InversionTime") or frame.number("InversionTimes", "MRModifierSequence") or 0
    # A cine with fat suppression may state that pulse's delay.
    if is_inverted or (inversion_ms >= SHORTEST_INVERSION_MS and not CINE_NAME.search(name)):
        return kind_by_name(frame) or INVERSION_RECOVERY  # maps and perfusion have such a pulse too
    return None


def kind_of_stills(frame: Frame) -> str | None:
    """Name what makes a series of one image a slice unfit to measure. A cine is not held to these signs."""
    if frame.texts("ScanningSequence") == ["SE"] or "SPIN" in frame.texts("EchoPulseSequence"):
        return DARK_BLOOD
    if "LOCALIZER" in frame.texts("ImageType") or LOCALISER_NAME.search(_name(frame)):
        return LOCALISER
    return _kind_called(frame, NAMES_OF_OTHER_STILLS)


def _name(frame: Frame) -> str:
    """Join what the series is called, in capitals and with spaces between words."""
    names = frame.texts("SeriesDescription")
    is_ge = "".join(frame.texts("Manufacturer")).startswith("GE")
    if not names and not is_ge:  # GE's protocol is the whole examination's
        names = frame.texts("ProtocolName")
    names += frame.texts("SequenceName") + frame.texts("PulseSequenceName")
    return " / ".join(re.sub(r"[\s_.-]+", " ", name) for name in names)
