"""The words that reports use for years, categories and end points."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from registry.files.headers import normalise
from registry.vocabulary import CATEGORIES, END_POINT_LABELS

ALL = "all"
DIMENSIONS = {"year": "year", "category": "category", "endpoint": "end point"}


class Label(NamedTuple):
    """A bare "all" has no dimension of its own: its place decides."""

    dimension: str | None
    code: str


HEADINGS = {
    normalise(heading): field
    for field, headings in {
        "year": "year, years, year of surgery, surgery year, calendar year, yr",
        "category": "category, procedure, procedure category, procedure type, procedure group, operation",
        "endpoint": "end point, end points, outcome, outcomes, measure",
        "factor": "factor, factors, multiplier, calibration factor, recalibration factor, O/E ratio multiplier, "
        "O/E multiplier, calibration multiplier, recalibration multiplier",
        "model_version": "model version",
    }.items()
    for heading in headings.split(",")
}
_FILLER = "table, for, of, by, calibration, recalibration, multipliers, O/E, ratio, procedures, continued, cont, cy"
_SINGLE_OPERATIONS = {
    "cabg": "CABG, CAB, coronary artery bypass, coronary artery bypass graft, coronary artery bypass grafting",
    "avr": "AVR, SAVR, AV replace, AV replacement, aortic valve replacement",
    "mvr": "MVR, MV replace, MV replacement, mitral replacement, mitral valve replacement",
    "mv_repair": "MV repair, mitral repair, mitral valve repair",
}
_END_POINTS = {
    "operative_mortality": "mortality, operative death, op mortality, mortality operative, PredMort, PROM",
    "hospital_mortality": "hospital death, in-hospital death, mortality in hospital, discharge mortality, "
    "in-hosp mortality",
    "reoperation": "reop, any reoperation, reoperation for any reason, reoperation any, PredReop",
    "stroke": "permanent stroke, perm stroke, stroke permanent, CVA, cerebrovascular accident, PredStro",
    "renal_failure": "renal, acute renal failure, postoperative renal failure, kidney failure, PredRenF",
    "deep_infection": "deep sternal wound infection, DSWI, DSW infection, sternal infection, mediastinitis, "
    "deep sternal wound infection/mediastinitis, deep sternal infection/mediastinitis, PredDeep",
    "prolonged_ventilation": "prolonged vent, ventilation, prolonged ventilator, prolonged intubation, PredVent",
    "morbidity_or_mortality": "morbidity/mortality, mortality/morbidity, major morbidity/mortality, "
    "major morbidity/operative mortality, major morbidity/op mortality, operative mortality/major morbidity, "
    "mortality/major morbidity, major complications/op mortality, major complication/operative mortality, "
    "composite, PredMM, PROMM",
    "short_stay": "short LOS, short PLOS, SLOS, short length of stay, short hospital stay, "
    "short postoperative length of stay, Pred6D",
    "long_stay": "long LOS, long PLOS, long length of stay, long hospital stay, prolonged stay, prolonged LOS, "
    "prolonged length of stay, long postoperative length of stay, Pred14D",
}
_JOINERS = {"+", "&", "/", "and", "or", "with", "plus"}
_WORD = re.compile(r"[^\W_]+|[+&/]")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What a label may carry without changing its meaning: a footnote mark, a threshold, a count or a part of the year.
_ASIDES = re.compile(
    r"[¹²³⁰⁴-⁹ᵃᵇᶜᵈ]|[<>≤≥]=?\s*\d+\s*(?:days?|d|hours?|hrs?|h)\b|\bn\s*=\s*[\d,]+|^table\s+\d[\d.]*|(?<=\d{4})\.0$"
    rf"|\b(?:[qh][1-4](?:\s*[-–]\s*q?[1-4])?|ytd|partial(?: year)?|to date|{_MONTH}\s*(?:[-–]|to)\s*{_MONTH})\b",
    re.IGNORECASE,
)
_LONGEST = 8


def _key(words: list[str]) -> str:
    return "".join(word for word in words if word not in _JOINERS)


def _vocabulary() -> dict[str, Label | None]:
    names: dict[Label | None, list[str]] = {None: [*HEADINGS, *_FILLER.split(",")]}
    for code, label in CATEGORIES.items():
        names[Label("category", code)] = [code, label]
    for code, spellings in _SINGLE_OPERATIONS.items():
        for name in spellings.split(","):
            names[Label("category", code)] += [name, f"isolated {name}", f"iso {name}", f"{name} only"]
            for graft in _SINGLE_OPERATIONS["cabg"].split(",") if code != "cabg" else ():
                names[Label("category", f"{code}_cabg")] += [f"{name} {graft}", f"{graft} {name}"]
    for code, label in END_POINT_LABELS.items():
        names[Label("endpoint", code)] = [code, label, *_END_POINTS[code].split(",")]
    names[Label("year", ALL)] = ["all years"]
    names[Label("category", ALL)] = ["all categories", "all procedures", "all operations"]
    names[Label(None, ALL)] = [ALL]
    return {_key(_WORD.findall(name.lower())): label for label, spellings in names.items() for name in spellings}


_VOCABULARY = _vocabulary()


@lru_cache(maxsize=1024)
def read_labels(text: str) -> tuple[Label, ...] | None:
    """The labels in some text, or None unless every word is understood: "redo CABG" is not CABG."""
    if len(text) > 400:
        return None
    # Surgeons write MVr for a repair and MVR for a replacement.
    text = re.sub(r"\bMVr\b", "MV repair", _ASIDES.sub(" ", text))
    words = _WORD.findall(re.sub(r"\b(cy)(?=\d{4})", "", unicodedata.normalize("NFKC", text).casefold()))
    labels: list[Label] = []
    while words:
        size = 1
        if re.fullmatch(r"[0-9]{4}", words[0]):
            label: Label | None = Label("year", words[0])
        else:
            spans = (words[:size] for size in range(min(_LONGEST, len(words)), 0, -1))
            span = next((s for s in spans if not {s[0], s[-1]} & _JOINERS and _key(s) in _VOCABULARY), None)
            if span is None:
                return None
            size, label = len(span), _VOCABULARY[_key(span)]
        # "Deep sternal wound infection (DSWI)" names one end point.
        if label and (label not in labels[-1:] or label.dimension is None):
            labels.append(label)
        words = words[size:]
    return tuple(labels)
