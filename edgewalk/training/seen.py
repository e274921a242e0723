"""A model's record of the patients that it has learned from, kept and looked up by the content of their scans."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from edgewalk.datamodules.copies import Case, fingerprint_cases
from edgewalk.datamodules.fingerprints import as_text, fingerprints_of, from_texts, matches
from edgewalk.models.model import Provenance


def fingerprints_by_pseudonym(cases: Sequence[Case], inherited: Mapping[str, str]) -> dict[str, str]:
    """Add these cases to the record of a model's first weights."""
    texts = defaultdict(set, {pseudonym: set(text.split()) for pseudonym, text in inherited.items()})
    for case in cases:
        texts[case.pseudonym].update(as_text(fingerprints_of(case.thumbnails)).split())
    return {pseudonym: " ".join(sorted(texts[pseudonym])) for pseudonym in sorted(texts)}


def seen_patients(cases: Sequence[Case], provenance: Provenance) -> set[str]:
    """Name the patients with a scan that the model trained or validated on."""
    pseudonyms = set(provenance.seen)
    seen = {case.patient for case in cases if case.own_pseudonym in pseudonyms}
    held_out = set(provenance.held_out)
    fingerprints, owners = fingerprint_cases([case for case in cases if case.own_pseudonym not in held_out])
    for image, _, _ in matches(fingerprints, from_texts(list(provenance.fingerprints.values()))):
        case, _ = owners[image]
        seen.add(case.patient)
    return seen


def patients_were(count: int, part: str) -> str:
    """Begin a sentence on some patients of a split, or of `all`: "1 test patient was"."""
    kind = "" if part == "all" else f"{part} "
    return f"1 {kind}patient was" if count == 1 else f"{count} {kind}patients were"
