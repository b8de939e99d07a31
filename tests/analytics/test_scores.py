import numpy as np
import pytest
from pytest import approx

from analytics import scores
from analytics.score_tables import ADDITIVE, INTERCEPTS, LOGISTIC, SECOND

FUNCTIONS = {ADDITIVE: scores.euroscore_additive, LOGISTIC: scores.euroscore_logistic, SECOND: scores.euroscore_ii}
HEALTHY = {
    **{factor.name: 0 for factor in scores.FACTORS if factor.kind == "yes_no"},
    **{factor.name: factor.choices[0] for factor in scores.FACTORS if factor.kind == "choice"},
    **{"age": 70, "creatinine": 80, "creatinine_clearance": 100, "ejection_fraction": 60, "pa_systolic": 25},
}


def score(model, age, *present):
    assert set(present) <= {term.name for term in scores.TERMS[model]}
    return FUNCTIONS[model](age, {term.name: term.name in present for term in scores.TERMS[model]})


def test_the_coefficients_are_the_published_ones(examples):
    for model, table, column in (
        (ADDITIVE, "euroscore1", "additive_points"),
        (LOGISTIC, "euroscore1", "logistic_beta"),
        (SECOND, "euroscore2", "beta"),
    ):
        constant, age, *rows = examples(f"{table}-coefficients")
        assert {term.name: term.weight for term in scores.TERMS[model]} == {
            row["term"]: float(row[column]) for row in rows
        }
        assert model == ADDITIVE or INTERCEPTS[model][:2] == (float(constant[column]), float(age[column]))


def test_the_examples(examples):
    for row in examples("euroscore1-examples"):
        case = int(row["age"]), *filter(None, row["terms_present"].split(";"))
        assert score(ADDITIVE, *case) == int(row["additive_score"])
        assert 100 * score(LOGISTIC, *case) == approx(float(row["logistic_percent"]), abs=5e-5)
    for row in examples("euroscore2-examples"):
        found = 100 * score(SECOND, int(row["age"]), *filter(None, row["terms_present"].split(";")))
        assert found == approx(float(row["recomputed_percent"]), abs=5e-5)
        assert not row["published_percent"] or found == approx(float(row["published_percent"]), abs=5e-3)


@pytest.mark.parametrize(
    ("changes", "first", "second"),
    [
        ({"age": 70.9}, "", ""),
        (
            {"sex": "female", "chronic_lung_disease": 1},
            "female chronic_pulmonary_disease",
            "female chronic_lung_disease",
        ),
        ({"ejection_fraction": 51}, "", ""),
        ({"ejection_fraction": 50}, "lv_moderate", "lv_moderate"),
        ({"ejection_fraction": 30}, "lv_moderate", "lv_poor"),
        ({"ejection_fraction": 21}, "lv_poor", "lv_poor"),
        ({"ejection_fraction": 20}, "lv_poor", "lv_very_poor"),
        ({"pa_systolic": 30}, "", ""),
        ({"pa_systolic": 55}, "", "pa_moderate"),
        ({"pa_systolic": 60}, "", "pa_severe"),
        ({"pa_systolic": 61}, "pulmonary_hypertension", "pa_severe"),
        ({"creatinine": 200, "creatinine_clearance": 85}, "", "renal_moderate"),
        ({"creatinine": 201, "creatinine_clearance": 50}, "creatinine_over_200", "renal_severe"),
        ({"dialysis": 1, "creatinine_clearance": 10}, "", "renal_dialysis"),
        ({"dialysis": 1, "creatinine_clearance": np.nan}, "", "renal_dialysis"),
        ({"urgency": "urgent", "nyha": "3"}, "", "urgent nyha_3"),
        ({"urgency": "salvage"}, "emergency", "salvage"),
        ({"intervention": "two_procedures"}, "other_than_isolated_cabg", "two_procedures"),
    ],
)
def test_clinical_factors_at_their_boundaries(changes, first, second):
    columns = {name: [value] for name, value in (HEALTHY | changes).items()}
    for model, terms in (ADDITIVE, first), (LOGISTIC, first), (SECOND, second):
        result = scores.from_factors(model, columns)
        assert (result.score.tolist(), result.missing) == ([approx(score(model, 70, *terms.split()))], {})


@pytest.mark.parametrize("model", scores.MODELS)
def test_a_missing_factor_is_reported_and_never_taken_as_absent(model):
    columns = {name: [value, value] for name, value in HEALTHY.items()}
    for factor in scores.FACTORS:
        needed = model in factor.models
        gap = scores.from_factors(model, columns | {factor.name: [HEALTHY[factor.name], None]})
        assert np.isnan(gap.score).tolist() == [False, needed]
        assert {name: cases.tolist() for name, cases in gap.missing.items()} == (
            {factor.name: [False, True]} if needed else {}
        )
        absent = scores.from_factors(model, {name: columns[name] for name in columns if name != factor.name})
        assert np.isnan(absent.score).tolist() == [needed, needed]


def test_clearance():
    assert scores.creatinine_clearance(68, 70, 88.4, [0, 1]) == approx([70, 59.5])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"ejection_fraction": 0.55}, "ejection_fraction must be from"),
        ({"creatinine": 1.2}, "creatinine must be from 15 to 3000 µmol/L"),
        ({"urgency": "soon"}, "urgency must be one of elective"),
        ({"recent_mi": 2}, "recent_mi must be 0, 1 or missing"),
        ({"age": [60, 70], "recent_mi": [0, 0, 1]}, "lengths differ"),
    ],
)
def test_bad_factors_are_named(changes, message):
    with pytest.raises(ValueError, match=message):
        scores.from_factors(LOGISTIC, HEALTHY | changes)


def test_absent_and_contradictory_terms_are_refused():
    with pytest.raises(ValueError, match="also needs the terms female"):
        scores.euroscore_ii([60], {})
    with pytest.raises(ValueError, match="exclude each other"):
        score(SECOND, 60, "renal_severe", "renal_dialysis")
