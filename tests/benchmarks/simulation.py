"""How often blameless providers are flagged and signalled, on synthetic case mixes.

Run as `python -m tests.benchmarks.simulation`. It takes about two minutes, prints the table in docs/methods.md, and
exits non-zero if a target is missed.
"""

import sys

import numpy as np
from scipy.stats import norm, poisson_binom

from analytics import calibration, monitoring, ratios
from analytics.logistic import expit, matching_shift

CASES = (20, 50, 100, 300, 1000)
MEAN_RISKS = (0.003, 0.02, 0.10, 0.50)
PROVIDERS = 600
SCORES = norm.ppf((np.arange(50) + 0.5) / 50)  # a baseline's case mix, in 50 equal strata
OVER_PREDICTION = 1.3
rng = np.random.default_rng(2000)


def case_mixes(count, cases, mean):
    """True risks, whose log-odds are normal with a standard deviation of 1."""
    return expit(matching_shift(SCORES, 50 * mean) + rng.normal(size=(count, cases)))


def first_flagged(risk, baseline, flags):
    """For each row of calibrated risks, the fewest events to which the library gives one of the flags."""
    count, cases = risk.shape
    low, high = risk.sum(axis=1).astype(int), np.full(count, cases + 1)
    while (high - low > 1).any():
        middle = np.minimum((low + high) // 2, 2 * low + 4)
        outcome = np.arange(cases) < middle[:, None]
        result = ratios.compare_groups(
            risk.ravel(), outcome.ravel(), np.arange(count + 1) * cases, baseline_events=baseline
        )
        flagged = np.isin(result.flag, flags)
        low, high = np.where(flagged, low, middle), np.where(flagged, middle, high)
    return high


def flag_rates(truth, risk, baseline=None, weight=None):
    """The chance of at least an adverse alert, and of an alarm. A provider's outcomes are summed over, not drawn."""
    cuts = [first_flagged(risk, baseline, flags) for flags in (["alert_worse", "alarm_worse"], ["alarm_worse"])]
    return np.average(poisson_binom.sf(np.array(cuts) - 1, truth), axis=1, weights=weight)


def under_local_table(cases, mean, expected_events, method="odds", widen=True):
    """Fit a factor for an over-predicting model on a random baseline, then judge a provider's later cases with it."""
    true_mix = expit(matching_shift(SCORES, 50 * mean) + SCORES)
    stratum = max(round(expected_events / true_mix.sum()), 1)
    drawn = rng.binomial(stratum, true_mix, size=(100_000, 50)).sum(axis=1)
    # The fitted factor depends only on the baseline's events. A baseline with none, or all, gives no table.
    events, weight = np.unique(drawn[(drawn > 0) & (drawn < 50 * stratum)], return_counts=True)
    if method == "odds":
        raw = matching_shift(SCORES, 50 * mean) + SCORES + np.log(OVER_PREDICTION)
        factor = np.exp([matching_shift(raw, count, stratum) for count in events])
    else:
        factor = OVER_PREDICTION * stratum * true_mix.sum() / events
    copies = -(-PROVIDERS // len(events))
    events, weight, factor = (np.repeat(column, copies) for column in (events, weight, factor))
    truth = case_mixes(len(events), cases, mean)
    risk = calibration.calibrate(
        truth, (factor * OVER_PREDICTION if method == "odds" else factor / OVER_PREDICTION)[:, None], method
    ).risk
    allowed_for = widen | (risk.sum(axis=1) > ratios.ADVISORY_SHARE * events)
    return flag_rates(truth, risk, np.where(allowed_for, events, np.nan), weight)


def excursions(risk, odds_ratio, limit, true_odds_ratio, count):
    """Follow charts from 0 until they return to it or signal. Returns their lengths and final values."""
    chance = true_odds_ratio * risk / (1 - risk + true_odds_ratio * risk)
    quiet = -np.log(1 - risk + odds_ratio * risk)
    level, lengths, ends, steps = np.zeros(count), [], [], 0
    while len(level):
        case = rng.integers(len(risk), size=len(level))
        level += quiet[case] + np.log(odds_ratio) * (rng.random(len(level)) < chance[case])
        steps += 1
        over = (level <= 0) | (level > limit)
        ends.append(level[over])
        lengths.append(np.full(len(ends[-1]), steps))
        level = level[~over]
    return np.concatenate(lengths), np.concatenate(ends)


def simulated_run_length(risk, odds_ratio, limit, relative_error):
    """An excursion's mean length over its chance of signalling, with neither grid nor formula.

    That chance is tiny, so it is found under the odds being tested, as the mean of exp(-S) over signalling excursions.
    """

    def precise_mean(draw):
        values = draw(20_000)
        while (needed := (values.std() / values.mean() / relative_error) ** 2 * 2) > len(values) or not values.any():
            values = np.append(values, draw(int(np.clip(np.nan_to_num(needed - len(values)), 20_000, 2_000_000))))
        return values.mean()

    def signalling(count):
        ends = excursions(risk, odds_ratio, limit, odds_ratio, count)[1]
        return np.exp(-ends) * (ends > limit)

    return precise_mean(lambda count: excursions(risk, odds_ratio, limit, 1, count)[0]) / precise_mean(signalling)


def main():
    tables = "B = 100 | B = 100, ratio | B = 12 E | B = 12 E, not widened"
    print(f"| Cases | Mean risk | Known risks | {tables} | Worse | Better |")
    print("| ---: " * 9 + "|")
    missed = False
    for mean in MEAN_RISKS:
        for cases in CASES:
            truth = case_mixes(PROVIDERS, cases, mean)
            large = max(12 * cases * mean, 20)
            rates = [
                flag_rates(truth, truth),
                under_local_table(cases, mean, 100),
                under_local_table(cases, mean, 100, "ratio"),
                under_local_table(cases, mean, large),
                under_local_table(cases, mean, large, widen=False),
            ]
            chart = monitoring.monitor(truth[0], np.zeros(cases))
            lengths = [
                simulated_run_length(truth[0], t.odds_ratio, t.limit, 0.004) for t in (chart.worse, chart.better)
            ]
            cells = [f"{100 * alert:.2f} / {100 * alarm:.3f}" for alert, alarm in rates] + [
                f"{n:,.0f}" for n in lengths
            ]
            print(f"| {cases:,} | {100 * mean:g}% | {' | '.join(cells)} |", flush=True)
            missed |= (np.array(rates[:4]) > [0.025, 0.001]).any() or not np.allclose(lengths, 10_000, rtol=0.02)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
