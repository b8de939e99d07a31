"""Results and cases as flat tables, with the dictionary that explains their columns."""

from collections.abc import Iterable, Iterator
from typing import Any

from audit.runs.case_list import Case
from audit.runs.documents import Document
from audit.runs.edition import events_left_out
from registry.files.workbooks import Sheet
from registry.vocabulary import END_POINTS, REASONS

SELECTION = {
    "run": "The run that the figures come from. The same run always gives the same figures.",
    "level": "registry, unit or surgeon.",
    "endpoint": "The outcome.",
    "model": "The risk model.",
    "benchmark": "published, local, or raw (uncalibrated).",
    "category": "The category of procedure. Empty for all.",
    "from": "The first date of surgery. Empty for no limit.",
    "to": "The last date of surgery. Empty for no limit.",
    "tables": "The calibration tables that the factors come from.",
}
RESULT_COLUMNS = {
    "code": "The unit's or surgeon's code.",
    "units": "The units whose cases are included.",
    "cases": "Cases analysed.",
    "observed": "O: events among them.",
    "expected": "E: the sum of their calibrated risks.",
    "oe": "O divided by E.",
    "oe_low": "Lower end of the exact 95% interval of O/E.",
    "oe_high": "Upper end of that interval.",
    "p_high": "Chance of O or more events under the model.",
    "p_low": "Chance of O or fewer events under the model.",
    "flag": "Alert at a tail chance of 0.025 or less, alarm at 0.001 or less.",
    "flag_without_assumed": "The flag with assumed survivors left out.",
    "power": "Chance of an adverse alert, had the odds of the bad outcome doubled.",
    "assumed": "Analysed cases of unknown status that count as alive.",
    "provisional": "Analysed cases that took the previous year's factor.",
    "capped": "Analysed cases whose calibrated risk was above 1, and counts as 1.",
    **{f"excluded_{reason}": f"Cases left out. {text}." for reason, text in REASONS.items()},
    "excluded_events": "Crude count of events on the records left out.",
    "shrunk_odds_ratio": "Odds ratio against the registry's average provider, shrunk towards 1.",
    "shrunk_low": "Lower end of its 95% interval.",
    "shrunk_high": "Upper end of its 95% interval.",
    "limit_worse": "The monitoring chart's limit for worse results.",
    "limit_better": "Its limit for better results.",
    "signals_worse": "Signals of worse results in the period.",
    "signals_better": "Signals of better results in the period.",
}
FIT_COLUMNS = {
    "intercept": "Calibration intercept, with the slope fixed at 1.",
    "slope": "Calibration slope.",
    "c_statistic": "Area under the ROC curve.",
    "brier": "Brier score.",
}
CASE_COLUMNS = {
    "unit": "The unit's code.",
    "record_id": "The unit's own record id.",
    "date": "Date of surgery.",
    "surgeon": "The surgeon's code. Empty while it is unconfirmed.",
    "category": "The category of procedure.",
    "outcome": "yes, no, or assumed_no for a survivor of unknown status. Empty when missing.",
    "raw_risk": "The model's risk, from 0 to 1.",
    "factor": "The calibration factor.",
    "factor_kind": "ratio divides the risk; odds multiplies the odds.",
    "table": "The report that the factor comes from.",
    "risk": "The calibrated risk, from 0 to 1.",
    "provisional": "The factor was carried forward from the previous year.",
    "capped": "The calibrated risk was above 1, and counts as 1.",
    "excluded": f"Why the case is left out: {', '.join(REASONS)}. Empty when it is analysed.",
}


def results_sheet(documents: Iterable[Document]) -> Sheet:
    rows = [_stated(document) | _flat(result) for document in documents for result in document["results"]]
    columns = [*RESULT_COLUMNS, *(name for name in FIT_COLUMNS if rows and name in rows[0]), *SELECTION]
    return Sheet("Results", columns, [[row.get(name) for name in columns] for row in rows])


def cases_sheet(heading: Document, cases: Iterable[Case]) -> Sheet:
    stated = [name for name in SELECTION if name in ("run", "endpoint", "model", "benchmark")]
    rows = ([*(case[name] for name in CASE_COLUMNS), *(heading[name] for name in stated)] for case in cases)
    return Sheet("Cases", [*CASE_COLUMNS, *stated], rows)


def series_sheets(document: Document) -> Iterator[Sheet]:
    for name, title in (("cusum", "CUSUM"), ("madcap", "MADCAP")):
        results = [result for result in document["results"] if name in result]
        if columns := list(results[0][name]) if results else []:
            rows = [
                [result["code"], " ".join(result["units"]), *point]
                for result in results
                for point in zip(*(result[name][column] for column in columns), strict=True)
            ]
            yield Sheet(title, ["code", "units", *columns], rows)


def about_sheets(documents: list[Document], columns: dict[str, str], *, synthetic: bool) -> list[Sheet]:
    """What a workbook was made from, and what its columns mean."""
    tables = list(dict.fromkeys(table for document in documents for table in document["tables"]))
    stated = _stated(documents[0] | {"tables": tables})
    about = [["data", "Synthetic, with invented factors"]] * synthetic
    about += [[name, value, SELECTION[name]] for name, value in stated.items() if name != "endpoint"]
    about += [["endpoint", d["endpoint"], END_POINTS[d["endpoint"]].definition] for d in documents if d["endpoint"]]
    return [Sheet("About", ["item", "value", "meaning"], about), dictionary_sheet(columns)]


def dictionary_sheet(columns: dict[str, str]) -> Sheet:
    return Sheet("Dictionary", ["column", "meaning"], list((columns | SELECTION).items()))


def _stated(document: Document) -> dict[str, Any]:
    return {name: document.get(name) for name in SELECTION} | {"tables": "; ".join(document["tables"])}


def _flat(result: Document) -> dict[str, Any]:
    directions = [signal["direction"] for signal in result["signals"] or ()]
    return (
        result
        | (result.get("fit") or {})
        | {"units": " ".join(result["units"]), "excluded_events": events_left_out(result)}
        | {f"excluded_{reason}": result["excluded"].get(reason, 0) for reason in REASONS}
        | {f"limit_{side}": limit for side, limit in result["limits"].items()}
        | {f"signals_{side}": directions.count(side) for side in result["limits"] if result["signals"] is not None}
    )
