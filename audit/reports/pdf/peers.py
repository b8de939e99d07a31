"""A provider among others. Lists are in order of name, never of result."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from audit.reports import figures
from audit.reports.pdf import cells
from audit.reports.pdf.report import Report
from audit.reports.pdf.typesetting import Block, heading, lead, note, picture, table
from audit.runs import names, sentences
from audit.runs.comparison import FEWEST_ANONYMOUS, Comparison, compare_with_peers
from audit.runs.documents import expected_by_chance, identities
from audit.runs.edition import Result
from audit.web.formats import DASH, number
from registry.access.models import Grant, Role
from registry.access.viewer import Viewer

MOST_ROWS = 40
CURVES = "The curves use the pooled case mix and are a guide. Each point is marked by its own exact test."
PEERS = (
    f"Peers appear, without names, only for the standard periods of the live run, and when there are "
    f"{FEWEST_ANONYMOUS} or more."
)


def units(report: Report) -> Iterator[Block]:
    """The registry's units in full. A unit's pack names no other unit, as it goes beyond the person who made it."""
    reading = report.reading
    found = compare_with_peers(reading)
    results = [result for result in found.named_results if reading.provider.unit in (0, result["provider"].unit)]
    named = names.unit_names(result["provider"].unit for result in results)
    labels = {result["provider"].key: named[result["provider"].unit] for result in results}
    if not found.points:
        return
    yield heading("Among other units" if reading.provider.unit else "Units")
    yield lead(_tally(report, found, "unit") if len(found.points) > 1 else f"No other unit is shown. {PEERS}")
    yield picture(figures.funnel(found, labels=labels), caption=CURVES)
    if not reading.provider.unit:
        yield from _listed("unit", results, labels)


def surgeons(report: Report) -> Iterator[Block]:
    found = report.surgeons
    if not found or not found.points:
        return
    labels = {reading.provider.key: report.surgeon_names[reading.provider.surgeon] for reading in found.named}
    yield heading("Surgeons")
    yield lead(_tally(report, found, "surgeon"))
    yield picture(figures.funnel(found, labels=labels), caption=CURVES)
    if not report.anonymous:
        # Names and local codes may repeat, and nobody must be taken for a namesake.
        for reading, who in zip(found.named, identities(found.named), strict=True):
            where = "" if report.reading.provider.unit else f", {'unit' if len(who['units']) == 1 else 'units'} "
            code = "" if labels[reading.provider.key] == f"Surgeon {who['code']}" else f" ({who['code']})"
            labels[reading.provider.key] += code + (where and where + ", ".join(who["units"]))
    yield from _listed("surgeon", found.named_results, labels)
    if missing := report.reading.result["cases"] - sum(result["cases"] for result in found.named_results):
        yield note(f"In the totals, but with no confirmed surgeon: {sentences.plural(missing, 'case')}.")
    if report.anonymous:
        yield note(
            "The numbers are shuffled, and are not surgeons' codes. Colleagues may still know one another by "
            "their case loads."
        )


def own_place(report: Report) -> Iterator[Block]:
    """With the peers that the surgeon could see, whoever makes the report, since it is theirs to keep."""
    reading = report.reading
    if reading.result["oe"] is None:
        return
    surgeon = Viewer(reading.viewer.user, (Grant(role=Role.SURGEON, surgeon_id=reading.provider.surgeon),))
    seen = compare_with_peers(replace(reading, viewer=surgeon))
    peers = [peer for peer in seen.anonymous if peer["provider"] != reading.provider]
    found = Comparison(reading, seen.level, [reading], [reading.result], peers)
    alone = "Peers appear only in the report that covers all of a surgeon's units." if reading.provider.unit else PEERS
    yield heading("Among peers")
    yield lead(f"The ring marks this surgeon, among {number(len(peers))} unnamed peers." if peers else alone)
    yield picture(figures.funnel(found, labels={reading.provider.key: "This surgeon"}), caption=CURVES)


def _tally(report: Report, found: Comparison, noun: str) -> str:
    points = found.points
    if report.uncalibrated:
        return f"{sentences.plural(len(points), noun)}, uncalibrated, so none is flagged."
    worse = sum((point["flag"] or "").endswith("worse") for point in points)
    return (
        f"{number(worse)} of {sentences.plural(len(points), noun)} {'is' if worse == 1 else 'are'} flagged as worse "
        f"than expected. Chance alone would flag {number(expected_by_chance(points), 1)}."
    )


def _listed(noun: str, results: list[Result], labels: Mapping[int, str]) -> Iterator[Block]:
    def by_name(result: Result) -> list[str]:
        return [
            word.zfill(12) if word.isdigit() else word for word in labels[result["provider"].key].casefold().split()
        ]

    active = sorted((result for result in results if result["cases"] or result["excluded"]), key=by_name)
    shown, which = _worth_listing(active, noun)
    rows = [
        [
            labels[result["provider"].key],
            *cells.ratio(result),
            cells.flag(result),
            cells.power(result),
            _signals(result),
        ]
        for result in shown
    ]
    if rows:
        headings = [noun.capitalize(), *cells.RATIO_HEADINGS, "Flag", "Power", "Signals"]
        yield table(headings, f"w{cells.RATIO_ALIGN}lrl", rows)
        which += (
            " The order is not a ranking. Power is the chance of an alert had the odds of a bad outcome doubled: when "
            "it is low, “as expected” is weak reassurance."
        )
    if which:
        yield note(which)


def _worth_listing(results: list[Result], noun: str) -> tuple[list[Result], str]:
    """All of them or, where that would take pages, those that most call for attention."""
    if len(results) <= MOST_ROWS:
        return results, ""
    flagged = [result for result in results if (result["flag"] or "").startswith("al")]
    alarms = [result for result in flagged if result["flag"].startswith("alarm")]
    chosen, mark = (flagged, "a flag") if len(flagged) <= MOST_ROWS else (alarms, "an alarm")
    verb = "has" if len(chosen) == 1 else "have"
    count = f"Of {number(len(results))} {noun}s, {number(len(chosen))} {verb} {mark}, better or worse"
    if not 0 < len(chosen) <= MOST_ROWS:
        # A list cut short would single out those whose names come first.
        return [], f"{count}. The workbook of {noun}s lists every {noun}."
    return chosen, f"{count}, and only they are listed. The workbook of {noun}s has the rest."


def _signals(result: Result) -> str:
    worse = sum(signal["worse"] for signal in result["signals"] or ())
    counts = {"worse": worse, "better": len(result["signals"] or ()) - worse}
    return ", ".join(f"{count} {side}" for side, count in counts.items() if count) or DASH
