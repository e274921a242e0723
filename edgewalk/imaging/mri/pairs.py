"""Joining two studies whose names say end-diastole and end-systole into one."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from edgewalk.imaging.mri.study_files import StudyFiles

PHASES = ("ed", "es")
SEPARATORS = "-_. "
# ED or ES as a word of a name, or straight after its number: X_ED, X-ed_0000, ED_X, 012ED.
PHASE_WORD = re.compile(r"(?:^|[-_. ]+|(?<=\d))(ed|es)(?=$|[-_. ])", re.IGNORECASE)


class _Marked(NamedTuple):
    phase: str
    whole: Path  # the path without the phase's word


def phase_folder(folder: Path, root: Path) -> Path | None:
    """Find the folder, from this one up to the root, that is named for a phase."""
    for above in (folder, *folder.parents)[: len(folder.parts) - len(root.parts) + 1]:
        if _ends_with_phase(above.name):
            return above
    return None


def is_phase_file(name: str) -> bool:
    """Tell a DICOM file that holds a whole phase, such as `X_ED.dcm`."""
    return name.lower().endswith(".dcm") and _ends_with_phase(name[: -len(".dcm")])


def _ends_with_phase(name: str) -> bool:
    return any(word.end() == len(name) for word in PHASE_WORD.finditer(name))


def _marked(label: Path) -> _Marked | None:
    """Read the phase from a study's name, or from its folder's: `X_ED`, `X/ed`, `X/ed/sa` or `ED/X`."""
    name = label.stem if label.suffix.lower() == ".dcm" else label.name
    names = [label.parent.name, name] if _ends_with_phase(label.parent.name) else [name]
    phases = {word.lower() for one in names for word in PHASE_WORD.findall(one)}
    if len(phases) != 1:
        return None
    above = label.parents[len(names) - 1]
    return _Marked(phases.pop(), above.joinpath(*(PHASE_WORD.sub("", one).strip(SEPARATORS) for one in names)))


def pairs_hint(labels: Iterable[Path]) -> list[str]:
    """Give a line about `--pairs` if any of these paths would be joined by it."""
    by_whole: dict[str, dict[str, Path]] = defaultdict(dict)
    for label in labels:
        if marked := _marked(label):
            by_whole[str(marked.whole).casefold()][marked.phase] = label
    pairs = [pair for pair in by_whole.values() if len(pair) == len(PHASES)]
    if not pairs:
        return []
    more = f", as do {len(pairs) - 1:,} more" if len(pairs) > 1 else ""
    return [
        f"{pairs[0]['ed']} and {pairs[0]['es']} look like ED and ES of one heart{more}. "
        "--pairs makes one study of each pair, with an ejection fraction."
    ]


def joined_in_pairs(studies: Sequence[StudyFiles]) -> list[StudyFiles]:
    """Put each pair in the place of its first member. A study that is named for no phase stays as it is."""
    groups: dict[object, list[tuple[StudyFiles, _Marked | None]]] = defaultdict(list)
    for position, study in enumerate(studies):
        marked = None if study.problem else _marked(study.label)
        groups[str(marked.whole).casefold() if marked else position].append((study, marked))

    joined = []
    for group in groups.values():
        first, marked = group[0]
        if marked is None:
            joined.append(first)
            continue
        ed, es = ([study for study, its in group if its and its.phase == phase] for phase in PHASES)
        if len(ed) == len(es) == 1:
            joined.append(_pair(ed[0], es[0], marked.whole))
        else:
            joined.append(replace(first, label=marked.whole, part="unpaired", problem=_why_no_pair(ed, es)))
    return joined


def _pair(ed: StudyFiles, es: StudyFiles, whole: Path) -> StudyFiles:
    both = Path(os.path.commonpath([ed.path, es.path]))
    # DICOM is looked for at the path again when its Segmentations are revised.
    path = both if both == whole or ed.layout == "dicom" else ed.path
    part = f"pair {whole.name if path != whole else ''} {ed.part}"
    return StudyFiles(path, ed.root, whole, ed.files + es.files, "pair", part, pair=(ed, es))


def _why_no_pair(ed: Sequence[StudyFiles], es: Sequence[StudyFiles]) -> str:
    for phase, studies in (("ED", ed), ("ES", es)):
        if len(studies) > 1:
            return f"{studies[0].path} and {studies[1].path} are both named as its {phase}; keep one of them"
    has, lacks = ("ED", "ES") if ed else ("ES", "ED")
    return (
        f"is named as {has}, but its {lacks} partner is missing from the inputs; "
        "add it, or give this one without --pairs for its volume alone"
    )
