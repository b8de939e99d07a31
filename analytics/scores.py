"""Computing the EuroSCOREs. A missing risk factor gives a missing score: it is never taken as absent."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from analytics.cases import Booleans, Floats, numbers, require
from analytics.logistic import expit
from analytics.score_tables import ADDITIVE, FACTORS, INTERCEPTS, LOGISTIC, MODELS, SECOND, TERMS, Factor, Term

__all__ = [
    "FACTORS",
    "MODELS",
    "TERMS",
    "Factor",
    "Scored",
    "Term",
    "creatinine_clearance",
    "euroscore_additive",
    "euroscore_ii",
    "euroscore_logistic",
    "from_factors",
]

_FACTORS = {factor.name: factor for factor in FACTORS}
MICROMOLES_PER_MILLIGRAM = 88.4  # creatinine in µmol/L for each mg/dL


@dataclass(frozen=True)
class Scored:
    """The scores, and for each factor that any case lacks, which cases lack it."""

    score: Floats
    missing: dict[str, Booleans]


def euroscore_additive(age: ArrayLike, terms: Mapping[str, ArrayLike]) -> Floats:
    """The additive EuroSCORE in points: those of the terms present, and one for each five years of age begun from 60.

    `terms` has 0, 1 or NaN for every name in TERMS[model]. NaN gives NaN. An absent term is an error, as are two levels
    of one factor in the same case. Age counts in completed years.
    """
    return _score(ADDITIVE, age, terms)


def euroscore_logistic(age: ArrayLike, terms: Mapping[str, ArrayLike]) -> Floats:
    """The logistic EuroSCORE as a proportion: expit(-4.789594 + 0.0666354·max(1, age - 58) + Σ weights present).

    Takes its arguments as `euroscore_additive` does.
    """
    return _score(LOGISTIC, age, terms)


def euroscore_ii(age: ArrayLike, terms: Mapping[str, ArrayLike]) -> Floats:
    """EuroSCORE II as a proportion: expit(-5.324537 + 0.0285181·max(1, age - 59) + Σ weights present).

    Takes its arguments as `euroscore_additive` does. The model is not validated above the age of 95.
    """
    return _score(SECOND, age, terms)


def creatinine_clearance(age: ArrayLike, weight: ArrayLike, creatinine: ArrayLike, female: ArrayLike) -> Floats:
    """Cockcroft and Gault's clearance in mL/min, from weight in kg and creatinine in µmol/L.

    It is (140 - age) × weight / (72 × creatinine in mg/dL), times 0.85 for a woman.
    """
    kilograms = _read(Factor("weight", "Weight", "number", low=10, high=400, unit="kg"), weight)
    milligrams = _read(_FACTORS["creatinine"], creatinine) / MICROMOLES_PER_MILLIGRAM
    scale = 1 - 0.15 * _yes_no(female, "female")
    return (140 - np.floor(_read(_FACTORS["age"], age))) * kilograms * scale / (72 * milligrams)


def from_factors(model: str, columns: Mapping[str, ArrayLike]) -> Scored:
    """A model's score from the clinical columns in FACTORS: points for the additive model, otherwise a proportion.

    A yes/no column holds 0, 1 or NaN, a number is NaN when missing, and a choice is text or None. The score is NaN
    where a factor that the model needs is missing or has no column. A patient on dialysis needs no clearance. A value
    outside a factor's range or choices is an error; other columns are ignored.
    """
    if model not in MODELS:
        raise ValueError(f"model must be one of {', '.join(MODELS)}, not {model!r}.")
    shapes = {np.shape(columns[name]) for name in columns if name in _FACTORS} - {()}
    if len(shapes) > 1:
        raise ValueError("Every risk factor must have one value for each case, but their lengths differ.")
    absent = np.full(shapes.pop() if shapes else (), np.nan)
    values = {
        factor.name: np.broadcast_to(_read(factor, columns[factor.name]), absent.shape)
        if factor.name in columns
        else absent
        for factor in FACTORS
        if model in factor.models
    }
    if model == SECOND:
        # Dialysis has a weight of its own, in place of the one for poor clearance.
        values["creatinine_clearance"] = np.where(values["dialysis"] == 1, np.inf, values["creatinine_clearance"])
    terms = {term.name: _presence(term, values[term.factor]) for term in TERMS[model]}
    missing = {name: np.isnan(column) for name, column in values.items() if np.isnan(column).any()}
    return Scored(_score(model, values["age"], terms), missing)


def _yes_no(values: ArrayLike, name: str) -> Floats:
    flags = numbers(values, name)
    require((flags == 0) | (flags == 1) | np.isnan(flags), flags, name, "0, 1 or missing")
    return flags


def _read(factor: Factor, values: ArrayLike) -> Floats:
    """A checked column as floats, a choice being its place among the factor's choices."""
    if factor.kind == "yes_no":
        return _yes_no(values, factor.name)
    if factor.kind == "number":
        column = numbers(values, factor.name)
        outside = np.less(column, factor.low) | np.greater(column, factor.high)  # type: ignore[arg-type]
        require(~outside, column, factor.name, f"from {factor.low} to {factor.high} {factor.unit}")
        return column
    given: NDArray = np.asarray(values, dtype=object)
    places = {choice: place for place, choice in enumerate(factor.choices)}
    # Whatever stands for a missing value (None, NaN, pandas' NA) is known by how it prints.
    places |= dict.fromkeys(("None", "nan", "<NA>", ""), -1)
    codes = np.array([places.get(str(value), -2) for value in given.flat], dtype=np.float64).reshape(given.shape)
    require(codes > -2, given, factor.name, f"one of {', '.join(factor.choices)}")
    return np.where(codes < 0, np.nan, codes)


def _presence(term: Term, column: Floats) -> Floats:
    if term.band:
        low, high = term.band
        above = column >= low if term.ends[0] == "[" else column > low
        present = above & (column <= high if term.ends[1] == "]" else column < high)
    elif term.choices:
        present = np.isin(column, [_FACTORS[term.factor].choices.index(choice) for choice in term.choices])
    else:
        return column
    return np.where(np.isnan(column), np.nan, present)


def _score(model: str, age: ArrayLike, terms: Mapping[str, ArrayLike]) -> Floats:
    if absent := [term.name for term in TERMS[model] if term.name not in terms]:
        raise ValueError(f"{model} also needs the terms {', '.join(absent)}. Give 0 for one that is not present.")
    years = np.floor(_read(_FACTORS["age"], age))
    if model == ADDITIVE:
        total = np.maximum((years - 55) // 5, 0)
    else:
        constant, yearly, youngest = INTERCEPTS[model]
        total = constant + yearly * np.maximum(years - youngest, 1)
    levels: dict[str, Floats] = {}
    for term in TERMS[model]:
        present = _yes_no(terms[term.name], term.name)
        factor = "renal function" if term.name.startswith("renal_") else term.factor
        levels[factor] = levels.get(factor, 0) + present
        if (levels[factor] > 1).any():
            raise ValueError(f"A case has {term.name} and another level of {factor}, which exclude each other.")
        total = total + term.weight * present
    return total if model == ADDITIVE else expit(total)
