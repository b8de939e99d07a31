"""Results in plain words, for pages and reports."""

from audit.runs.edition import Result
from audit.runs.explanation import Explanation
from registry.vocabulary import BENCHMARKS, END_POINTS, MODELS, REASONS, EndPoint

VERDICTS = {
    "as_expected": "within the expected range",
    "alert_worse": "worse than expected (alert)",
    "alarm_worse": "worse than expected (alarm)",
    "alert_better": "better than expected (alert)",
    "alarm_better": "better than expected (alarm)",
    "uncalibrated": "uncalibrated, so no verdict",
}
BENCHMARK_NOTES = {
    "raw": "Raw risks can be more than double the truth, so they raise no flag and no signal.",
    "local": "A local benchmark compares with this registry's own baseline, not with the nation.",
}


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def expected(value: float) -> str:
    return f"{value:,.{1 if round(value, 2) >= 1 else 2}f}"


def headline(result: Result) -> str:
    """Such as "9 deaths in 412 procedures, 7.8 expected: within the expected range."."""
    if not result["cases"]:
        left_out = sum(result["excluded"].values())
        return f"No cases to analyse: {plural(left_out, 'procedure')} left out." if left_out else "No cases."
    counts = f"{END_POINTS[result['endpoint']].count(result['observed'])} in {plural(result['cases'], 'procedure')}"
    verdict = VERDICTS.get(result["flag"]) or (
        "no verdict, as these cases are most of their own baseline" if result["own_baseline"] else "no ratio"
    )
    return f"{counts}, {expected(result['expected'])} expected: {verdict}."


def cautions(result: Result) -> list[str]:
    """What a reader should know before acting on the headline."""
    end_point, flag, notes = END_POINTS[result["endpoint"]], result["flag"], []
    if flag == "as_expected" and result["power"] is not None:
        change = "halved" if end_point.higher_is_better else "doubled"
        chance = "more than 99%" if result["power"] > 0.99 else f"{result['power']:.0%}"
        notes.append(f"Had the odds {change}, the chance of an alert with this many cases would have been {chance}.")
    if flag and flag.endswith("worse"):
        notes.append("A flag starts an inquiry, beginning with the data and the case mix. It is not a verdict.")
    if result["assumed"]:
        without = result["flag_without_assumed"]
        effect = f"Without them the result would be: {VERDICTS.get(without, 'no verdict')}." if without != flag else ""
        notes.append(f"{plural(result['assumed'], 'patient')} of unknown status counted as alive. {effect}".strip())
    if result["provisional"]:
        notes.append(f"Provisional: {plural(result['provisional'], 'case')} took the previous year's factor.")
    if result["capped"]:
        notes.append(f"{plural(result['capped'], 'calibrated risk')} came out above 100% and counted as 100%.")
    if result["advisory"]:
        notes.append("The test allows for the local factor being an estimate, and signals are advisory.")
    return notes


def left_out(result: Result) -> list[tuple[str, str]]:
    """For each reason that applies, its code and a line with the crude count of events."""
    end_point, events = END_POINTS[result["endpoint"]], result["excluded_events"] or {}
    return [
        (reason, f"{REASONS[reason]}: {count:,}" + _crude(end_point, events.get(reason, 0)))
        for reason, count in result["excluded"].items()
    ]


def _crude(end_point: EndPoint, events: int) -> str:
    return f", with {end_point.count(events)}" if events else ""


def signals(result: Result, run_length: int) -> str:
    """How many signals there were, and how rare a false one is."""
    if result["flag"] == "uncalibrated":
        return "Uncalibrated risks raise no signal."
    worse = sum(signal["worse"] for signal in result["signals"])
    counts = {"worse": worse, "better": len(result["signals"]) - worse}
    found = " and ".join(f"{plural(count, 'signal')} of {side} results" for side, count in counts.items() if count)
    sentence = f"{found or 'No signal'} in this period."
    if not result["cases_per_year"]:
        return sentence
    years = run_length / result["cases_per_year"]
    wait = (
        f"{years:,.0f} years"
        if years >= 2
        else f"{years * 12:.0f} months"
        if years >= 1 / 6
        else f"{years * 365:.0f} days"
    )
    return (
        f"{sentence} By chance alone each side signals once in {run_length:,} cases: about every {wait} at this volume."
    )


def why_it_changed(explanation: Explanation) -> str:
    before, after, parts = explanation.before, explanation.after, explanation.parts
    if not explanation.changed:
        return "Nothing changed between these runs."
    old, new = ("no ratio" if totals.oe is None else f"{totals.oe:.2f}" for totals in (before, after))
    causes, setting = [], _changed_setting(explanation)
    for name, part in parts.items():
        cause = (
            f"{'other risks' if setting else 'revised factors'} for {plural(part.cases, 'case')}"
            if name == "factors"
            else plural(part.cases, f"{name} case")
        )
        observed = f"{part.observed:+} observed, " if part.observed else ""
        if part.cases:
            causes.append(f"{cause} ({observed}{part.expected:+z.2f} expected)".replace("-", "−"))
    factors_alone = len(causes) == 1 and parts["factors"].cases
    moved = f"O/E stayed at {new}, with" if old == new else f"O/E moved from {old} to {new}, because of"
    return f"{setting}{moved} {'; '.join(causes)}.{' No patient’s outcome changed.' if factors_alone else ''}"


def _changed_setting(explanation: Explanation) -> str:
    if explanation.earlier and explanation.later:
        old, new = explanation.earlier.selection, explanation.later.selection
        if old.model != new.model:
            return f"The risk model changed from {MODELS[old.model]} to {MODELS[new.model]}. "
        if old.benchmark != new.benchmark:
            return f"The benchmark changed from “{BENCHMARKS[old.benchmark]}” to “{BENCHMARKS[new.benchmark]}”. "
    return ""
