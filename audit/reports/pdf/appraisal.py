"""The sections that only a surgeon's report has."""

from collections.abc import Iterator

from audit.reports import figures
from audit.reports.pdf import cells
from audit.reports.pdf.report import Report
from audit.reports.pdf.typesetting import Block, facts, heading, lead, note, picture, table
from audit.runs import breakdowns, sentences
from audit.runs.case_list import Case, CaseList
from audit.runs.reading import results_of
from audit.runs.scope import Depth
from audit.web.formats import label, number, percent
from registry.vocabulary import MORTALITY

MOST_DEATHS = 80


def case_mix(report: Report) -> Iterator[Block]:
    reading, risk = report.reading, report.reading.risk
    yield heading("Case mix")
    yield lead(
        f"The mean {'uncalibrated' if report.uncalibrated else 'calibrated'} risk was {percent(risk.mean())}, "
        f"ranging from {percent(risk.min())} to {percent(risk.max())}."
    )
    rows = [
        [
            each.label,
            percent(ratio.cases / len(risk), 0),
            percent(ratio.expected / ratio.cases),
            *cells.ratio(vars(ratio)),
        ]
        for each in breakdowns.by_category(reading)
        if (ratio := each.calibrated)
    ]
    yield table(["Category", "Share", "Mean risk", *cells.RATIO_HEADINGS], f"wrr{cells.RATIO_ALIGN}", rows)
    yield picture(
        figures.case_mix(reading),
        caption="From raw risks, since a change of factor is no change in the patients. A drift is a prompt to look, "
        "not a finding.",
    )


def certainty(report: Report) -> Iterator[Block]:
    reading = report.reading
    (result,), rows = results_of([reading], shrink=True), []
    if result["power"] is not None:
        change = "halved" if reading.end_point.higher_is_better else "doubled"
        text = (
            f"Had the odds {change}, the chance of an alert in {sentences.plural(result['cases'], 'case')} would have "
            f"been {cells.power(result)}. The lower that chance, the less reassurance there is in having no flag."
        )
        rows.append(("What could have been detected", text))
    if result["shrunk_odds_ratio"] is not None:
        estimate, low, high = (number(result[f"shrunk_{name}"], 2) for name in ("odds_ratio", "low", "high"))
        text = (
            f"Odds ratio {estimate} (95% interval {low} to {high}) against the registry's average surgeon. It pulls "
            "the result towards 1 as far as the cases are too few to speak for themselves."
        )
        if result["shrunk_low"] == result["shrunk_high"]:
            text = f"Odds ratio {estimate}: the registry's cases show no difference between surgeons beyond chance."
        rows.append(("Shrunk estimate", text))
    if rows:
        yield heading("How much these figures can show")
        yield facts(rows)


def deaths(report: Report) -> Iterator[Block]:
    """Whichever end point the report is about, and whether or not the case was analysed."""
    reading = report.reading
    if reading.selection.endpoint not in MORTALITY:
        reading = reading.but(endpoint=reading.edition.run.endpoint)
    reading.require(Depth.CASES)
    scored = reading.scored
    found = CaseList(scored, reading.received[(scored.selected & scored.outcome)[reading.received]])
    title = reading.end_point.events
    yield heading(title.capitalize())
    if not found:
        yield {"kind": "text", "text": f"No {title} are recorded in this period."}
        return
    left_out = len(found) - found.observed
    yield lead(
        f"{reading.end_point.count(found.observed)} among the cases analysed"
        + (f", and {number(left_out)} on procedures that were left out." if left_out else ".")
    )
    identity = [] if report.anonymous else ["Unit", "Record"]
    rows = [_death(report, case) for case in found[-MOST_DEATHS:]]
    headings = ["Operation", *identity, "Category", "Raw risk", "Calibrated", "Counted"]
    yield table(headings, f"l{'l' * len(identity)}lrrw", rows)
    if len(found) > len(rows):
        yield note(f"The latest {len(rows)} of {number(len(found))}. The list of cases has them all.")


def _death(report: Report, case: Case) -> list[str | Block]:
    risk = None if report.uncalibrated or case["excluded"] else case["risk"]
    return [
        report.when(case["date"]),
        *([] if report.anonymous else [case["unit"], case["record_id"]]),
        label(case["category"]),
        percent(case["raw_risk"]),
        percent(risk),
        cells.muted(f"No. {label(case['excluded'])}") if case["excluded"] else "Yes",
    ]


def reflection() -> Block:
    prompts = ["Reflection: what do these results show, and what have I learnt?", "Actions agreed"]
    return {
        "kind": "form",
        "title": "Reflection and signatures",
        "prompts": prompts,
        "signers": ["Surgeon", "Appraiser"],
    }
