"""Category and outcomes from STS fields, each record by its own data version."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from registry.harvests.columns import RANK, VERSIONS
from registry.harvests.fold import BLANK, Fields, texts
from registry.harvests.sts import OTHER_PROCEDURES
from registry.vocabulary import ASSUMED, FOLLOW_UP_DAYS, NO, YES

DISCHARGE = ("MtDCStat", "DischMortStat")
DEATH = (*DISCHARGE, "Mt30Stat", "MtOpD")
REOPERATION = ("COpReBld", "COpReVlv", "COpReGft", "CReintMI", "CAortReint", "COpReOth", "COpReNon")
INFECTION = ("DeepSternInf", "CIStDeep", "CSternalMedia")
COMPLICATIONS = {"stroke": "CNStrokP", "renal_failure": "CRenFail", "prolonged_ventilation": "CPVntLng"}
MAJOR = ("operative_mortality", "reoperation", "deep_infection", *COMPLICATIONS)
# What each derived value needs: at least one field from each group.
NEEDS: dict[str, tuple[tuple[str, ...], ...]] = {
    "category": (("OpCAB", "OpAortic", "OpMitral", "VSAV", "VSAVPr", "VSMV", "VSMVPr"),),
    "operative_mortality": (DEATH,),
    "hospital_mortality": (DISCHARGE,),
    "reoperation": (REOPERATION[:1],),
    "deep_infection": (INFECTION,),
    **{endpoint: ((name,),) for endpoint, name in COMPLICATIONS.items()},
    "short_stay": (("discharged",), DEATH),
    "long_stay": (("discharged",),),
}
NEEDS["morbidity_or_mortality"] = tuple(group for endpoint in MAJOR for group in NEEDS[endpoint])
SHORT_STAY_DAYS, LONG_STAY_DAYS = 6, 14
RENAL_FAILURE_CREATININE = 4.0
# The 2018 models, in use from about this day, predict reoperation for cardiac reasons only.
CARDIAC_REOPERATION_ONLY = np.datetime64("2019-01-01")


def lacking(target: str, fields: Collection[str]) -> list[tuple[str, ...]]:
    """The groups of fields that a category or end point needs, and a file does not have."""
    return [group for group in NEEDS[target] if not any(name in fields for name in group)]


def stated_versions(fields: Fields) -> np.ndarray:
    """Each record's data version as its rank, or -1."""
    return pc.index_in(fields.text("DataVrsn"), texts(VERSIONS)).fill_null(-1).to_numpy()


def versions(fields: Fields) -> np.ndarray:
    starts = np.array(list(VERSIONS.values()), "datetime64[D]")
    stated = stated_versions(fields)
    return np.where(stated >= 0, stated, np.searchsorted(starts, fields.day("date"), "right") - 1)


def days_to(fields: Fields, name: str) -> np.ndarray:
    return (fields.day(name) - fields.day("date")) / np.timedelta64(1, "D")


def _first(*rules: tuple[np.ndarray, float | np.ndarray]) -> np.ndarray:
    """The outcome of the first rule that holds, and missing if none does."""
    return np.select([holds for holds, _ in rules], [value for _, value in rules], np.nan)


@dataclass(frozen=True)
class Categories:
    """`disputed` marks a score on a case that the fields put in no modelled category, or the reverse."""

    category: np.ndarray
    disputed: np.ndarray


def categories(fields: Fields) -> Categories:
    """Certified software scores only modelled cases, so with a score the bypass and valve fields alone say which."""
    rank = versions(fields)

    def valve(old: str, parent: str, kind: str, *meanings: str) -> np.ndarray:
        return fields.says(old, *meanings) | (fields.says(kind, *meanings) & ~fields.says(parent, "no", "forced"))

    aortic, mitral = ("OpAortic", "VSAV", "VSAVPr"), ("OpMitral", "VSMV", "VSMVPr")
    any_aortic = valve(*aortic, "replacement", "other") | fields.says("VSAV", "yes")
    any_mitral = valve(*mitral, "replacement", "repair", "other") | fields.says("VSMV", "yes")
    unnamed_valve = fields.says("OpValve", "yes") & ~(fields.answered("VSAV") | fields.answered("VSMV"))
    avr = valve(*aortic, "replacement") & ~any_mitral
    mvr = valve(*mitral, "replacement") & ~any_aortic
    repair = valve(*mitral, "repair") & ~any_aortic
    bypass = fields.says("OpCAB", "yes")
    rules = {
        "avr_cabg": avr & bypass,
        "mvr_cabg": mvr & bypass,
        "mv_repair_cabg": repair & bypass,
        "avr": avr,
        "mvr": mvr,
        "mv_repair": repair,
        "cabg": bypass & ~any_aortic & ~any_mitral & ~unnamed_valve,
    }
    named = np.select(list(rules.values()), list(rules), "other")

    tricuspid = fields.any_says(("OpTricus", "VSTV"), "yes")
    beside = fields.any_says((*OTHER_PROCEDURES, "OpPulm"), "yes")
    beside |= fields.says("OCarASD", "yes") & (rank <= RANK["2.61"])
    scored = fields.stated("sts_operative_mortality")
    modelled = (named != "other") & ~beside & ~tricuspid
    tolerated = (mvr | repair) & ~beside & (rank >= RANK["2.73"])
    return Categories(np.where(scored | modelled, named, "other"), np.where(scored, ~modelled & ~tolerated, modelled))


@dataclass(frozen=True)
class Deaths:
    operative: np.ndarray
    hospital: np.ndarray
    contradictory: np.ndarray
    undated: np.ndarray


def deaths(fields: Fields) -> Deaths:
    """Any one field that shows an operative death is enough. `undated` is a later death that may have been one."""
    died, left = days_to(fields, "died"), days_to(fields, "discharged")
    home = fields.any_says(DISCHARGE, "alive") | fields.says("DischMortStat", "died_later")
    staying = fields.says("DischMortStat", "in_hospital")
    denied = fields.says("MtOpD", "no") | fields.says("Mortalty", "no")
    never_left = ~home & np.isnan(left) & fields.flag("has_discharged")
    # A date of death with no sign of a discharge, where nothing else would make it an operative death.
    inferred = (staying & (died >= 0)) | (never_left & (died > FOLLOW_UP_DAYS) & ~denied)
    stated = fields.any_says(DISCHARGE, "dead") | (~home & (died <= left))
    in_hospital = stated | inferred
    by_day_30 = fields.says("Mt30Stat", "dead") | (died <= FOLLOW_UP_DAYS)
    dead = in_hospital | by_day_30 | fields.says("MtOpD", "yes")

    died_later = fields.says("DischMortStat", "died_later") | fields.says("Mortalty", "yes")
    past_day_30 = fields.says("Mt30Stat", "alive") | (died > FOLLOW_UP_DAYS) | (home & (left > FOLLOW_UP_DAYS))
    past_day_30 |= denied & (died_later | ~fields.stated("Mt30Stat"))
    out = home | (left >= 0) | denied
    operative = _first(
        (dead, YES),
        (staying, ASSUMED),
        (past_day_30 & (out | ~fields.stated(*DISCHARGE)), NO),
        (out | past_day_30, ASSUMED),
    )
    hospital = _first(
        (in_hospital, YES),
        (home, NO),
        (staying, ASSUMED),
        (~dead & denied, NO),
        (never_left & ~dead & past_day_30, ASSUMED),
    )
    contradictory = (
        (dead & (denied | staying))
        | (inferred & ~stated)
        | (in_hospital & home)
        | (home & (died < left))
        | (fields.says("Mt30Stat", "alive") & ((died < FOLLOW_UP_DAYS) | (in_hospital & (left < FOLLOW_UP_DAYS))))
        | (fields.says("Mt30Stat", "dead") & (died > FOLLOW_UP_DAYS))
    )
    return Deaths(
        np.where(fields.stated(*DEATH), operative, np.nan),
        np.where(fields.stated(*DISCHARGE), hospital, np.nan),
        contradictory,
        died_later & ~dead & ~past_day_30,
    )


def _complication(fields: Fields, event: np.ndarray, names: tuple[str, ...], unasked: np.ndarray) -> np.ndarray:
    """An empty field is no event, as the STS counts it, unless its parent question is unanswered too."""
    answered = np.any([fields.answered(name) for name in names], axis=0)
    return np.where(fields.stated(*names), _first((event, YES), (answered | ~unasked, NO)), np.nan)


def outcomes(fields: Fields) -> dict[str, np.ndarray]:
    rank, death = versions(fields), deaths(fields)
    found = {"operative_mortality": death.operative, "hospital_mortality": death.hospital}
    unasked = fields.says("Complics", BLANK)
    for endpoint, name in COMPLICATIONS.items():
        found[endpoint] = _complication(fields, fields.says(name, "yes"), (name,), unasked)

    any_reason = (rank < RANK["2.9"]) | ((rank == RANK["2.9"]) & (fields.day("date") < CARDIAC_REOPERATION_ONLY))
    returned = fields.any_says(("COpReBld", "COpReVlv", "COpReGft", "COpReOth"), "yes")
    returned |= fields.says("COpReNon", "yes") & any_reason
    for name, kind in (("CReintMI", "CReintMIIntTy"), ("CAortReint", "CAortReintTy")):
        returned |= fields.says(name, "yes") & ~fields.says(kind, "catheter")
    reoperation = _complication(fields, returned, REOPERATION, unasked)
    found["reoperation"] = np.where(fields.stated(REOPERATION[0]), reoperation, np.nan)

    no_site = fields.says("SurSInf", BLANK)
    own_parent = (rank >= RANK["2.9"]) & fields.stated("SurSInf")
    unasked = np.where(own_parent, no_site, unasked & ~fields.answered("SurSInf"))
    infection = _complication(fields, fields.any_says(INFECTION, "yes"), INFECTION, unasked)
    # Another version's column is empty for want of the question, not of an infection.
    own_column = np.where(rank >= RANK["2.81"], fields.stated("DeepSternInf"), fields.stated("CIStDeep"))
    answered = np.any([fields.answered(name) for name in INFECTION], axis=0)
    found["deep_infection"] = np.where(own_column | answered, infection, np.nan)

    major = np.array([found[endpoint] for endpoint in MAJOR])
    available = np.all([fields.stated(*group) for group in NEEDS["morbidity_or_mortality"]], axis=0)
    # Without an event, the maximum is missing if any part is, and otherwise assumed if survival is.
    found["morbidity_or_mortality"] = _first((available & (major == YES).any(axis=0), YES), (available, major.max(0)))

    stay = (last_day(fields, death.hospital) - fields.day("date")) / np.timedelta64(1, "D")
    known = (stay >= 0) & fields.flag("has_discharged")
    left_alive = (death.hospital == NO) | (np.isnan(death.hospital) & np.isin(death.operative, (NO, ASSUMED)))
    lingering = fields.says("DischMortStat", "in_hospital") & fields.says("Mt30Stat", "alive")
    lingering &= fields.flag("has_discharged") & ~known
    short = _first(
        (lingering, NO),
        ((death.hospital == YES) & fields.flag("has_discharged"), NO),
        (known & (stay >= SHORT_STAY_DAYS), NO),
        (known & (left_alive | (fields.day("died") > fields.day("discharged"))), YES),
        (known & (fields.day("died") <= fields.day("discharged")), NO),
    )
    found["short_stay"] = np.where(fields.stated(*DEATH), short, np.nan)
    found["long_stay"] = _first((lingering | (known & (stay > LONG_STAY_DAYS)), YES), (known, NO))
    return found


def last_day(fields: Fields, hospital_death: np.ndarray) -> np.ndarray:
    """The end of the stay. From 2.9 a death in hospital has no date of discharge."""
    discharged = fields.day("discharged")
    return np.where(np.isnat(discharged) & (hospital_death == YES), fields.day("died"), discharged)


def in_renal_failure(fields: Fields) -> np.ndarray:
    """Patients who cannot newly have renal failure, and so have no risk of it."""
    high = (fields.number("CreatLst") >= RENAL_FAILURE_CREATININE) & (versions(fields) >= RANK["2.73"])
    return fields.says("Dialysis", "yes") | high
