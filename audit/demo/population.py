"""A synthetic health system: 12 units and 40 surgeons from 2006 to 2008, scored by a model that over-predicts.

Everything here is invented, including the true factors. One surgeon's results deteriorate from April 2008.
"""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from registry.vocabulary import CATEGORIES

PLACES = "Alder Birch Cedar Elm Fir Hazel Juniper Larch Maple Rowan Spruce Willow".split()  # noqa: SIM905
UNITS = {str(90001 + n): f"{place} Valley Hospital" for n, place in enumerate(PLACES)}
BIRDS = (  # noqa: SIM905
    "Avocet Bittern Bunting Chough Crake Crane Curlew Dipper Dunlin Egret Eider Finch Fulmar Gannet Godwit Grebe "
    "Harrier Heron Ibis Jay Kestrel Kite Lapwing Linnet Merlin Oriole Osprey Petrel Pipit Plover Puffin Raven "
    "Redstart Serin Shrike Siskin Swift Teal Tern Wren"
).split()
SURGEONS = {str(9990000001 + n): f"Dr {bird}" for n, bird in enumerate(BIRDS)}
DETERIORATING, HOME_UNIT = next(iter(SURGEONS)), next(iter(UNITS))
PROCEDURES_PER_DAY = 10.5
FIRST_DAY, LAST_DAY = np.datetime64("2006-01-01"), np.datetime64("2009-03-31")

# Each category's share of procedures, and its effect on the log odds of a bad outcome.
MIX = dict(
    zip(
        CATEGORIES,
        [(0.54, 0), (0.1, 0.15), (0.025, 0.7), (0.04, -0.2), (0.075, 0.6), (0.015, 1.1), (0.025, 0.7), (0.18, 0.7)],
        strict=True,
    )
)
# Each end point's typical true risk, and how strongly it follows the patient's frailty.
TYPICAL = {
    "operative_mortality": (0.013, 1.0),
    "reoperation": (0.06, 0.35),
    "stroke": (0.011, 0.55),
    "renal_failure": (0.027, 0.8),
    "deep_infection": (0.004, 0.4),
    "prolonged_ventilation": (0.075, 0.85),
    "short_stay": (0.56, -0.85),
    "long_stay": (0.04, 0.8),
}
COMPLICATIONS = ("reoperation", "stroke", "renal_failure", "deep_infection", "prolonged_ventilation")
DEATHS_IN_HOSPITAL = 0.87


def true_factor(year: int, category: str, endpoint: str) -> float:
    """By how much the raw model is out. It ages until 2007, and a new version starts in 2008."""
    ageing = {2006: 0.45, 2007: 0.62, 2008: 0.24, 2009: 0.3}[year] + 0.04 * (list(CATEGORIES).index(category) % 3)
    if endpoint == "short_stay":
        return 1 - ageing / 4
    if endpoint == "hospital_mortality":
        return (1 + ageing) / DEATHS_IN_HOSPITAL
    return 1 + ageing * (1 if endpoint == "operative_mortality" else 0.5)


@cache
def procedures() -> pd.DataFrame:
    """A row for each operation, in time order, with each end point's outcome and raw risk."""
    random = np.random.default_rng(2010)
    days = int((LAST_DAY - FIRST_DAY).astype(int)) + 1
    size = round(days * PROCEDURES_PER_DAY)
    volume = np.r_[2.4, random.uniform(0.6, 1.4, len(SURGEONS) - 1)]
    surgeon = random.choice(len(SURGEONS), size, p=volume / volume.sum())
    # The last surgeon also operates at the first unit.
    unit = np.where((surgeon == len(SURGEONS) - 1) & (random.random(size) < 0.4), 0, surgeon % len(UNITS))
    shares, effects = np.array(list(MIX.values())).T
    category = random.choice(len(MIX), size, p=shares)
    frailty = random.normal(0, 1, size)
    table = pd.DataFrame(
        {
            "record_id": [f"R{number:06}" for number in range(1, size + 1)],
            "unit": np.array(list(UNITS))[unit],
            "surgeon": np.array(list(SURGEONS))[surgeon],
            "date": FIRST_DAY + np.sort(random.integers(0, days, size)),
            "category": np.array(list(MIX))[category],
            "age": np.clip(66 + 6 * frailty + random.normal(0, 8, size), 21, 94).astype(int),
            "female": random.random(size) < 0.3,
        }
    )
    cells = pd.MultiIndex.from_arrays([table["date"].dt.year, table["category"]])
    risks = {
        name: expit(logit(risk) + slope * (frailty + effects[category] + random.normal(0, 0.25, size)))
        for name, (risk, slope) in TYPICAL.items()
    }
    risks["morbidity_or_mortality"] = 1 - np.prod(
        [1 - risks[n] for n in ("operative_mortality", *COMPLICATIONS)], axis=0
    )
    for name, risk in risks.items():
        factors = pd.Series({cell: true_factor(cell[0], cell[1], name) for cell in cells.unique()})
        table[f"risk_{name}"] = np.clip(risk * factors[cells].to_numpy(), 0, 0.95).round(5)

    worse = (table["surgeon"] == DETERIORATING) & (table["date"] >= "2008-04-01")
    died = random.random(size) < expit(logit(risks["operative_mortality"]) + np.log(6) * worse.to_numpy())
    died_in_hospital = died & (random.random(size) < DEATHS_IN_HOSPITAL)
    chance = random.random(size)
    short, long = (chance < risks["short_stay"]) & ~died_in_hospital, chance > 1 - risks["long_stay"]
    stay = np.select(
        [short, long], [random.integers(3, 6, size), random.integers(15, 29, size)], random.integers(6, 15, size)
    )
    points = np.clip(4.5 + 2.6 * (frailty + effects[category]) + random.normal(0, 1.5, size), 0, 22).round()
    return table.assign(
        operative_mortality=died,
        hospital_mortality=died_in_hospital,
        stay=stay,
        untraced=~died & (random.random(size) < 0.012),
        euroscore_additive=points.astype(int),
        **{name: random.random(size) < risks[name] for name in COMPLICATIONS},
    )
