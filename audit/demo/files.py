"""The synthetic health system's files, as its units and a national report would send them."""

from datetime import date

import numpy as np
import pandas as pd

from audit.demo.population import COMPLICATIONS, HOME_UNIT, procedures, true_factor
from audit.runs.periods import quarter_of, quarter_start
from registry.harvests.sts import STS
from registry.vocabulary import CATEGORIES, END_POINTS

# The last quarter of surgery that each report covers. It is published about two months later.
REPORTS = range(quarter_of(date(2006, 7, 1)), quarter_of(date(2009, 1, 1)))
COMPLICATION_FIELDS = dict(
    zip(COMPLICATIONS, ("COpReBld", "CNStrokP", "CRenFail", "CIStDeep", "CPVntLng"), strict=True)
)


def operations(since: str, until: str) -> pd.DataFrame:
    return procedures()[procedures()["date"].between(since, until)]


def sts_harvest(rows: pd.DataFrame) -> bytes:
    """In data versions 2.52.1 and 2.61. As in life, procedures outside the seven categories have no scores."""
    category, left = rows["category"], rows["date"] + pd.to_timedelta(rows["stay"], "D")
    died, died_in_hospital = rows["operative_mortality"], rows["hospital_mortality"]
    dates = {"AdmitDt": rows["date"], "SurgDt": rows["date"], "DischDt": left}
    dates["MtDate"] = left.where(died_in_hospital, left + pd.Timedelta(days=1)).where(died)
    answers = {
        "OpCAB": category.str.endswith("cabg"),
        "OCarOthr": category == "other",
        "Complics": rows[list(COMPLICATIONS)].any(axis=1),
        **{field: rows[name] for name, field in COMPLICATION_FIELDS.items()},
        **dict.fromkeys(("COpReVlv", "COpReGft", "COpReOth"), False),
    }
    columns = {
        "VendorID": "SYNTH",
        "DataVrsn": np.where(rows["date"] < "2008-01-01", "2.52.1", "2.61"),
        "ParticID": rows["unit"],
        "RecordID": rows["record_id"],
        "PatID": rows["record_id"].str.replace("R", "P"),
        "SurgNPI": rows["surgeon"],
        "Age": rows["age"],
        "Gender": 1 + rows["female"],
        **{field: days.dt.strftime("%m/%d/%Y") for field, days in dates.items()},
        "OpAortic": 1 + category.str.startswith("avr"),
        "OpMitral": np.select([category.str.startswith("mvr"), category.str.startswith("mv_repair")], [3, 4], 1),
        **{field: 2 - answer for field, answer in answers.items()},
        "MtDCStat": 1 + died_in_hospital,
        "Mt30Stat": np.select([died, rows["untraced"]], [2, 3], 1),
    }
    for column in STS.columns:
        if column.name.startswith("Pred"):
            columns[column.name] = rows[column.field.replace("sts_", "risk_")].where(category != "other")
    return pd.DataFrame(columns).to_csv(sep="|", index=False, lineterminator="\r\n").encode()


def euroscores(rows: pd.DataFrame) -> bytes:
    """A second score for the same records, in the plain layout."""
    return rows[["unit", "record_id", "date", "euroscore_additive"]].to_csv(index=False).encode()


def report(quarter: int) -> tuple[str, date, bytes]:
    """A report's name, date and invented factors. A year's factors settle as its quarters come in."""
    published = quarter_start(quarter + 1).replace(day=20, month=quarter_start(quarter + 1).month + 1)
    random, lines = np.random.default_rng(quarter), ["year,category,endpoint,factor"]
    for year in range(max(2006, quarter // 4 - 1), quarter // 4 + 1):
        unsettled = 0.05 / (quarter - year * 4 + 1)
        lines += [
            f"{year},{category},{endpoint},{true_factor(year, category, endpoint) * random.lognormal(0, unsettled):.3f}"
            for category in CATEGORIES
            if category != "other"
            for endpoint in END_POINTS
        ]
    return f"{published.year} Harvest {quarter_of(published) % 4 + 1} (invented)", published, "\n".join(lines).encode()


def sample_harvest() -> bytes:
    """The demo unit's next harvest: twelve months, of which the last three are new."""
    rows = operations("2008-04-01", "2009-03-31")
    return sts_harvest(rows[rows["unit"] == HOME_UNIT])


def sample_table() -> bytes:
    return report(REPORTS.stop)[2]
