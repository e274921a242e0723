"""Whose eye each examination is of, and when: from its source's path, or from the user's columns.

Results hold no patient and no date from a header. So examinations make one course only where their paths differ in
nothing but the visit, and name a patient. Whatever is unclear stands alone, with the reason.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePath

from edgewalk.cscr.visit_names import When, can_be_ordered, find_visit, take_eyes, take_visit
from edgewalk.cscr.visits import Visit
from edgewalk.files import natural_order

USER_COLUMNS = ("patient", "eye", "visit")
# Words that folders of many patients are called by, with any number that follows them.
NO_ONE = re.compile(
    r"(?<![^\W_])(?:(?:lab|data|dataset|scan|export|image|picture|oct|dicom|raw|input|study|cohort|group|arm|site|cent"
    r"er|centre|clinic|batch|series|serie|volume|vol|cube|raster|radial|macula|control|treated|untreated|placebo|cscr|"
    r"csc|train|val|test|img)s?[-_ ]?(?:\d+|[a-z](?![^\W_]))?|cases|patients|subjects|eyes?)(?![^\W_])",
    re.IGNORECASE,
)
KIND_OF_SCAN = re.compile("oct|macula|radial|raster|cube", re.IGNORECASE)
PATIENT_CODE = re.compile(r"(?<![^\W_])(?:p|pt|pat|patient|sub|subject|case|id)[-_ ]?\d+", re.IGNORECASE)

NO_VISIT = "Its path names no visit."
NO_PATIENT = 'Its path does not clearly name a patient beside "{}".'
UNCLEAR = '"{}" does not say when for certain; write a date as 2026-03-01.'
UNLIKE_VISITS = "This eye's visits are named in ways that cannot be ordered: {}."
SAME_VISIT = "{} are of the same visit, so it is not clear which belongs to the course."
TWO_EYES = "Its file and its names state different eyes."
EYE_UNKNOWN = "Its eye is not stated, and those of this patient's other visits are."
NOT_AN_EYE = 'Its eye is given as "{}", not as left, right, OS or OD.'


@dataclass(frozen=True)
class Placed:
    visit: Visit
    patient: str = ""
    eye: str = ""
    when: When | None = None
    problem: str = ""  # why it joins no course


def place(visits: Sequence[Visit], typed: Sequence[Mapping[str, str]]) -> list[Placed]:
    """Read each visit's path. `typed` has the user's cells for each, which count before it."""
    paths = [visit.source.parts for visit in visits]
    # An input that failed may be a mistyped path, which must not change how the others are read.
    shared = _shared_folders([path for visit, path in zip(visits, paths, strict=True) if not visit.failure])
    in_folder = Counter((visit.source.parent, visit.eye) for visit in visits)
    placed = []
    for visit, path, cells in zip(visits, paths, typed, strict=True):
        names = list(path[len(shared) :]) if path[: len(shared)] == shared else []
        if visit.source_is_file and names:
            names[-1] = PurePath(names[-1]).stem
        is_lone_file = visit.source_is_file and in_folder[visit.source.parent, visit.eye] == 1
        one = _from_names(visit, names, shared[-1] if shared and names else "", is_lone_file)
        placed.append(_with_cells(one, cells))
    return placed


def _shared_folders(paths: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
    """List the folders that all paths share, short of any at their end that name an eye or a visit."""
    start = len(os.path.commonprefix([path[:-1] for path in paths]))  # noqa: RUF071
    while start and (take_eyes(paths[0][start - 1])[0] or _is_only_a_visit(paths[0][start - 1])):
        start -= 1
    return paths[0][:start] if paths else ()


def _is_only_a_visit(name: str) -> bool:
    when, _, rest = find_visit([name])
    return bool(when) and not any(rest)


def _from_names(visit: Visit, names: list[str], shared_folder: str, is_lone_file: bool) -> Placed:
    eyes = {visit.eye} - {""}
    for index, name in enumerate(names):
        stated, names[index] = take_eyes(name)
        eyes |= stated
    # A device names its exports as it likes. As in a result's name, one that is alone in its folder stands for that.
    if is_lone_file and names and not PATIENT_CODE.search(names[-1]):
        when, at, rest = find_visit(names[:-1])
        if when and _names_someone(rest[: at + 1]):
            names = names[:-1]
    when, at, rest = find_visit(names)
    if not _names_someone(rest):
        rest, at = [shared_folder, *rest], at + 1
        is_named = bool(PATIENT_CODE.search(shared_folder)) or bool(when and _says_visit(when) and not any(rest[1:]))
    else:
        is_named = not when or _is_patient(rest, at, when)
    one = Placed(visit, "/".join(filter(None, rest)), min(eyes) if len(eyes) == 1 else "", when)
    if len(eyes) > 1:
        return replace(one, problem=TWO_EYES)
    if when is None:
        return replace(one, problem=NO_VISIT)
    return one if is_named else replace(one, patient="", problem=NO_PATIENT.format(when.text))


def _names_someone(names: Sequence[str]) -> bool:
    return any(character.isalnum() for name in names for character in NO_ONE.sub("", name))


def _says_visit(when: When) -> bool:
    """Tell `month3`, which is some patient's, from a date, which may be a day at the clinic."""
    return when.kind not in ("date", "unclear") and not when.is_abbreviated


def _is_patient(rest: list[str], at: int, when: When) -> bool:
    if _says_visit(when) or any(map(PATIENT_CODE.search, rest)):
        return True
    # Only the nearest name counts: one below a day's folder may be a running number, and one far above it a clinic.
    nearest = next((name for name in reversed(rest[: at + 1]) if name and not KIND_OF_SCAN.fullmatch(name)), "")
    if when.is_abbreviated and when.kind != "unclear":
        return any(character.isdecimal() for character in NO_ONE.sub("", nearest))
    return _names_someone([nearest])


def _with_cells(one: Placed, cells: Mapping[str, str]) -> Placed:
    patient, eye, visit = (cells.get(column, "") for column in USER_COLUMNS)
    problem = one.problem
    if visit:
        one = replace(one, when=_typed_visit(visit))
    if patient:
        one = replace(one, patient=patient)
        problem = problem if problem == TWO_EYES else "" if one.when else NO_VISIT
    elif visit and problem == NO_VISIT:
        problem = NO_PATIENT.format(visit)
    if eye:
        stated, _ = take_eyes(eye)
        if len(stated) != 1:
            return replace(one, problem=NOT_AN_EYE.format(eye))
        if one.visit.eye and stated != {one.visit.eye}:
            return replace(one, problem=TWO_EYES)
        one = replace(one, eye=stated.pop())
        if problem == TWO_EYES:
            problem = "" if patient and one.when else NO_VISIT if patient else problem
    return replace(one, problem=problem)


def _typed_visit(cell: str) -> When:
    when = take_visit(cell)[0] or take_visit(cell, abbreviated=True)[0]
    if not when and re.fullmatch(r"\d{1,4}([.,]\d{1,2})?", cell):
        return When("number", float(cell.replace(",", ".")), cell)
    return when or When("unclear", 0, cell)


def pair(placed: Sequence[Placed]) -> list[list[Placed]]:
    """Group visits into courses, each in order. One with a problem is a course of its own."""
    by_eye = defaultdict(list)
    alone = [one for one in placed if one.problem]
    with_eyes = {one.patient for one in placed if one.eye}
    for one in placed:
        if one.problem:
            continue
        if one.when and one.when.kind == "unclear":
            alone.append(replace(one, problem=UNCLEAR.format(one.when.text)))
        elif not one.eye and one.patient in with_eyes:
            alone.append(replace(one, problem=EYE_UNKNOWN))
        else:
            by_eye[one.patient, one.eye].append(one)
    courses = []
    for visits in by_eye.values():
        course, unclear = _in_order(visits)
        courses += [course] if course else []
        alone += unclear
    courses += [[one] for one in alone]
    return sorted(courses, key=_course_order)


def _course_order(course: list[Placed]) -> tuple[object, ...]:
    first = course[0]
    return natural_order(first.patient), first.eye, bool(first.problem), natural_order(first.visit.name)


def _in_order(visits: list[Placed]) -> tuple[list[Placed], list[Placed]]:
    """Order one eye's visits. Returns them, and those whose place is not clear."""
    if not can_be_ordered([one.when for one in visits]):
        examples = {one.when.kind: one.when.text for one in visits if one.when}
        return [], [replace(one, problem=UNLIKE_VISITS.format(", ".join(examples.values()))) for one in visits]
    by_time = defaultdict(list)
    for one in visits:
        assert one.when
        by_time[one.when.value].append(one)
    course, unclear = [], []
    for _, together in sorted(by_time.items()):
        # A visit that was scanned again is represented by the scan that was not rejected.
        usable = [one for one in together if one.visit.is_usable] or together
        course += usable if len(usable) == 1 else []
        problem = SAME_VISIT.format(" and ".join(one.visit.name for one in together[:3]))
        unclear += [replace(one, problem=problem) for one in together if usable != [one]]
    return course, unclear
