"""`edgewalk follow-up`: the course of one eye over its visits, or of every eye in an output folder."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from edgewalk.console import tell
from edgewalk.cscr.course import COLUMNS, Step, course_of, table_rows, why_unlike
from edgewalk.cscr.course_pages import write_cohort_page, write_course_page
from edgewalk.cscr.pairing import TWO_EYES, USER_COLUMNS, Placed, pair, place
from edgewalk.cscr.result import Examination
from edgewalk.cscr.storage import CSCR_JOB, EXAMINATIONS, ExaminationFolder
from edgewalk.cscr.visit_names import can_be_ordered
from edgewalk.cscr.visits import Visit
from edgewalk.errors import InputError, first_line
from edgewalk.files import atomic_write
from edgewalk.own_files import RESERVED_NAMES
from edgewalk.results.cohort import Cohort, is_cohort
from edgewalk.results.folder import summary_of, task_of
from edgewalk.results.refreshing import has_edited_tables, refresh_tables
from edgewalk.results.stored import ANSWER, REPORT, RESULT
from edgewalk.tables import cell_text, read_sheet, write_table

PAGE = "follow-up.html"
MOST_TOLD = 5  # examinations that joined no course; the page lists all


def output_page(out: Path, overwrite: bool) -> Path:
    """Decide where the page goes. The table lies beside it, and neither takes the place of other work."""
    suffix = out.suffix.lower()
    page = out if suffix in (".html", ".htm") else out.with_suffix(".html") if suffix == ".csv" else out / PAGE
    table = _table_beside(page)
    in_results = any(is_cohort(page.parent, task) for task in ("cscr", "lv")) or task_of(page.parent)
    for path in (page, table):
        if in_results and path.name.lower() in (*RESERVED_NAMES, REPORT):
            raise InputError(f"{path}: is one of the results' own files; choose another name with -o")
        if path.exists() and not overwrite:
            raise InputError(f"{path}: exists; pass --overwrite to replace it")
    if table.exists() and not _is_only_ours(table):
        raise InputError(
            f"{table}: holds columns that follow-up did not write; move it, or choose another name with -o"
        )
    return page


def _table_beside(page: Path) -> Path:
    return page.with_suffix(".csv")


def _is_only_ours(table: Path) -> bool:
    try:
        sheet = read_sheet(table, ["examination", "state"])
    except InputError:
        return False
    ours = [name in COLUMNS for name in sheet.names]
    others = [cell for _, cells in sheet.rows for at, cell in enumerate(cells) if at >= len(ours) or not ours[at]]
    return not "".join(others).strip()


def write_follow_up(folders: Sequence[Path], page: Path) -> None:
    """Follow one eye through the examinations named, in that order, or every eye of one output folder."""
    cohort = Cohort.at(folders[0], CSCR_JOB) if len(folders) == 1 else None
    courses = _follow_cohort(cohort, page) if cohort else [_follow_eye(folders, page)]
    with atomic_write(_table_beside(page)) as partial:
        write_table(partial, COLUMNS, [row for course in courses for row in table_rows(course)])
    tell(f"Open {page}; the table is {_table_beside(page)}")


def _follow_eye(folders: Sequence[Path], page: Path) -> list[Step]:
    paths = [_examination_folder(folder) for folder in folders]
    if twice := [path for path, count in Counter(paths).items() if count > 1]:
        raise InputError(f"{twice[0]} is named twice; name each visit once")
    _take_edits(paths)
    examinations = [ExaminationFolder(path).read() for path in paths]
    visits = [
        Visit.of(one.name, _source_of(path), summary_of(one)) for path, one in zip(paths, examinations, strict=True)
    ]
    cohorts = {path.parent: Cohort.at(path.parent, CSCR_JOB) for path in paths}
    cells = {out: _users_cells(cohort) if cohort else {} for out, cohort in cohorts.items()}
    placed = place(visits, [cells[path.parent].get(path.name, {}) for path in paths])
    _check_comparable(placed)
    warnings = _doubts_about_naming(placed)
    patients = {one.patient for one in placed}
    eye = next((one.eye for one in placed if one.eye), "")
    patient = patients.pop() if len(patients) == 1 else ""
    course = course_of([replace(one, patient=patient, eye=eye, problem="") for one in placed])
    _write_course(course, examinations, warnings, page)
    return course


def _write_course(course: list[Step], examinations: list[Examination], warnings: list[str], page: Path) -> None:
    for number, step in enumerate(course, 1):
        visit = step.visit
        state = "" if step.state == "fluid" else f"{step.state}; "
        tell(f"{number}. {visit.name}, from {visit.source}: {state}fluid in {visit.with_fluid} of {visit.scans} scans")
    for warning in warnings:
        tell(warning)
    page.parent.mkdir(parents=True, exist_ok=True)
    write_course_page(page, _table_beside(page), course, examinations, warnings)


def _follow_cohort(cohort: Cohort, page: Path) -> list[list[Step]]:
    waiting = {}
    if has_edited_tables(cohort):
        refresh = refresh_tables(cohort)
        refresh.tell_edits_taken()
        refresh.tell_edits_left()
        waiting = refresh.problems_by_result
    visits = [_cohort_visit(path, waiting.get(path.name)) for path in _results_in(cohort.out)]
    visits += [Visit.failed(one.name, Path(one.path), one.message) for one in cohort.failures()]
    if not visits:
        raise InputError(f"{cohort.out}: holds no examination")
    cells = _users_cells(cohort)
    courses = [course_of(course) for course in pair(place(visits, [cells.get(visit.name, {}) for visit in visits]))]

    only = [step.visit for step in courses[0]] if len(courses) == 1 else []
    if len(only) > 1 and all(visit.is_usable and not why_unlike(only[0], visit) for visit in only):
        _write_course(courses[0], [ExaminationFolder(cohort.out / visit.name).read() for visit in only], [], page)
    else:
        _tell_courses(cohort, courses)
        page.parent.mkdir(parents=True, exist_ok=True)
        write_cohort_page(page, _table_beside(page), cohort.out, courses)
    return courses


def _tell_courses(cohort: Cohort, courses: list[list[Step]]) -> None:
    alone = [course[0].placed for course in courses if course[0].placed.problem]
    joined = [course for course in courses if not course[0].placed.problem]
    tell(f"Eyes: {len(joined)}. Visits: {sum(map(len, joined))}. In no course: {len(alone)}.")
    for one in alone[:MOST_TOLD]:
        tell(f"{one.visit.name}: {one.problem}")
    if len(alone) > MOST_TOLD:
        tell(f"The page lists {len(alone) - MOST_TOLD} more.")
    if alone:
        tell(
            f"To place them, add the columns patient, eye and visit to {cohort.out / EXAMINATIONS.file},"
            " or name one eye's folders in their order."
        )


def _results_in(out: Path) -> list[Path]:
    return [path for path in sorted(out.glob("[!.]*/")) if (path / RESULT).exists() or (path / ANSWER).exists()]


def _source_of(path: Path) -> str | None:
    source = ExaminationFolder(path).read_source()
    return source.path if source else None


def _cohort_visit(path: Path, edit_left: str | None) -> Visit:
    """Read one result of many. If it is damaged, or an edit to it could not be taken, its row has no figures."""
    source = None
    try:
        source = _source_of(path)
        visit = Visit.of(path.name, source, ExaminationFolder(path).read_summary())
    except (InputError, LookupError, TypeError, ValueError) as error:
        cause = first_line(error) if isinstance(error, InputError) else f"{path / RESULT} is damaged."
        return Visit.failed(path.name, Path(source or ""), cause)
    if edit_left:
        return Visit(visit.name, visit.source, visit.source_is_file, visit.eye, failure=f"An edit waits: {edit_left}")
    return visit


def _users_cells(cohort: Cohort) -> dict[str, dict[str, str]]:
    """Read what the user has typed under `patient`, `eye` and `visit` in the table of examinations, by result."""
    path = cohort.out / EXAMINATIONS.file
    if not path.exists():
        return {}
    sheet = read_sheet(path, [EXAMINATIONS.name_column])
    names = sheet.names
    if twice := [column for column in USER_COLUMNS if names.count(column) > 1]:
        raise InputError(f"{path}: the column {twice[0]} appears twice")
    name_at = names.index(EXAMINATIONS.name_column)
    rows = [list(map(cell_text, cells)) for _, cells in sheet.rows if len(cells) > name_at]
    return {cells[name_at]: dict(zip(names, cells, strict=False)) for cells in rows}


def _examination_folder(folder: Path) -> Path:
    """An output folder of just one examination stands for it."""
    path = folder.resolve()
    if task_of(path) is None and len(inside := _results_in(path)) == 1:
        path = inside[0]
    if task_of(path) != CSCR_JOB.task:
        hint = "; a whole output folder must be named alone" if is_cohort(path, CSCR_JOB.task) else ""
        raise InputError(f"{folder}: not the folder of one examination that `edgewalk measure` wrote{hint}")
    return path


def _take_edits(paths: Sequence[Path]) -> None:
    for out in dict.fromkeys(path.parent for path in paths):
        cohort = Cohort.at(out, CSCR_JOB)
        if cohort and has_edited_tables(cohort):
            refresh = refresh_tables(cohort)
            refresh.tell_edits_taken()
            for path in paths:
                if path.parent == out and path.name in refresh.problems_by_result:
                    raise InputError(refresh.problems_by_result[path.name])


def _check_comparable(placed: Sequence[Placed]) -> None:
    for one in placed:
        if one.visit.verdict == "rejected":
            raise InputError(f"{one.visit.name} was rejected; to use it, `edgewalk revise` it with --accept or --undo")
        if not one.visit.scans:
            raise InputError(f"{one.visit.name} has no scan that counts and shows a retina; leave it out")
    eyes = {one.visit.eye or one.eye: one.visit.name for one in placed}
    if "left" in eyes and "right" in eyes:
        raise InputError(f"these are different eyes: {eyes['right']} is a right eye and {eyes['left']} a left one")
    for first, other in combinations(placed, 2):
        if unlike := why_unlike(first.visit, other.visit):
            raise InputError(unlike)


def _doubts_about_naming(placed: Sequence[Placed]) -> list[str]:
    """The user has said that these are one eye's visits, in this order. Say where their names suggest otherwise."""
    doubts = [f"{one.visit.name}: {TWO_EYES}" for one in placed if one.problem == TWO_EYES]
    patients = list(dict.fromkeys(one.patient for one in placed if not one.problem))
    if len(patients) > 1:
        doubts.append(f"Check that these are one patient: their names give {' and '.join(patients)}.")
    times = [one.when.value for one in placed if one.when]
    if can_be_ordered([one.when for one in placed]) and times != sorted(times):
        doubts.append("Check the order: the visits are shown as you named them, but their names suggest another.")
    return doubts
