"""The EuroSCORE models as data: their terms, and the risk factors from which the terms follow.

Sources: Nashef et al. 1999 (additive), Roques et al. 2003 (logistic), Nashef et al. 2012 (EuroSCORE II).
"""

from dataclasses import dataclass, replace
from math import inf

ADDITIVE, LOGISTIC, SECOND = MODELS = ("euroscore_additive", "euroscore_logistic", "euroscore_ii")
FIRST = (ADDITIVE, LOGISTIC)

# The logistic models' constant, the weight of a year of age, and the last age that counts as no years.
INTERCEPTS = {LOGISTIC: (-4.789594, 0.0666354, 58), SECOND: (-5.324537, 0.0285181, 59)}


@dataclass(frozen=True)
class Factor:
    """A column that a clinician can fill in. `kind` is "yes_no", "number" (from `low` to `high`) or "choice"."""

    name: str
    label: str
    kind: str = "yes_no"
    choices: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    unit: str = ""
    models: tuple[str, ...] = MODELS


@dataclass(frozen=True)
class Term:
    """One weighted item of a model.

    It is present when its `factor` is yes, is one of `choices`, or is a number in `band`. A band includes its upper end
    and not its lower, unless `ends` says otherwise in interval notation.
    """

    name: str
    label: str
    weight: float
    factor: str
    choices: tuple[str, ...] = ()
    band: tuple[float, float] | None = None
    ends: str = "(]"


FACTORS = (
    Factor("age", "Age", "number", low=0, high=120, unit="years"),
    Factor("sex", "Sex", "choice", ("male", "female")),
    Factor("chronic_lung_disease", "Lung disease on long-term bronchodilators or steroids"),
    Factor("extracardiac_arteriopathy", "Arterial disease outside the heart"),
    Factor("neurological_dysfunction", "Neurological disease that severely limits daily life", models=FIRST),
    Factor("poor_mobility", "Severely limited mobility", models=(SECOND,)),
    Factor("previous_cardiac_surgery", "Earlier heart surgery"),
    Factor("creatinine", "Serum creatinine", "number", low=15, high=3000, unit="µmol/L", models=FIRST),
    Factor("dialysis", "On dialysis", models=(SECOND,)),
    Factor("creatinine_clearance", "Creatinine clearance", "number", low=0, high=1000, unit="mL/min", models=(SECOND,)),
    Factor("active_endocarditis", "Endocarditis still under antibiotic treatment"),
    Factor("critical_preoperative_state", "Critical state before surgery"),
    Factor("insulin_diabetes", "Diabetes on insulin", models=(SECOND,)),
    Factor("unstable_angina", "Rest angina on intravenous nitrates", models=FIRST),
    Factor("ccs_4", "Angina of CCS class 4", models=(SECOND,)),
    Factor("nyha", "NYHA class", "choice", ("1", "2", "3", "4"), models=(SECOND,)),
    Factor("ejection_fraction", "Ejection fraction", "number", low=1.5, high=100, unit="%"),
    Factor("recent_mi", "Myocardial infarction within 90 days"),
    Factor("pa_systolic", "Systolic pulmonary artery pressure", "number", low=5, high=200, unit="mmHg"),
    Factor("urgency", "Urgency", "choice", ("elective", "urgent", "emergency", "salvage")),
    Factor(
        "intervention",
        "Extent of the operation",
        "choice",
        ("isolated_cabg", "single_non_cabg", "two_procedures", "three_or_more_procedures"),
    ),
    Factor("thoracic_aorta", "Surgery on the thoracic aorta"),
    Factor("postinfarct_septal_rupture", "Septal rupture after infarction", models=FIRST),
)
_BY_NAME = {factor.name: factor for factor in FACTORS}


def _present(factor: str, weight: float) -> Term:
    return Term(factor, _BY_NAME[factor].label, weight, factor)


# Each logistic term, after its points in the additive model.
_FIRST_TERMS = (
    (1, Term("female", "Female", 0.3304052, "sex", ("female",))),
    (1, Term("chronic_pulmonary_disease", _BY_NAME["chronic_lung_disease"].label, 0.4931341, "chronic_lung_disease")),
    (2, _present("extracardiac_arteriopathy", 0.6558917)),
    (2, _present("neurological_dysfunction", 0.841626)),
    (3, _present("previous_cardiac_surgery", 1.002625)),
    (2, Term("creatinine_over_200", "Creatinine over 200 µmol/L", 0.6521653, "creatinine", band=(200, inf))),
    (3, _present("active_endocarditis", 1.101265)),
    (3, _present("critical_preoperative_state", 0.9058132)),
    (2, _present("unstable_angina", 0.5677075)),
    (1, Term("lv_moderate", "Ejection fraction 30 to 50%", 0.4191643, "ejection_fraction", band=(30, 50), ends="[]")),
    (3, Term("lv_poor", "Ejection fraction under 30%", 1.094443, "ejection_fraction", band=(-inf, 30), ends="()")),
    (2, _present("recent_mi", 0.5460218)),
    (2, Term("pulmonary_hypertension", "Pulmonary pressure over 60 mmHg", 0.7676924, "pa_systolic", band=(60, inf))),
    (2, Term("emergency", "Emergency or salvage", 0.7127953, "urgency", ("emergency", "salvage"))),
    (
        2,
        Term(
            "other_than_isolated_cabg",
            "Anything but isolated CABG",
            0.5420364,
            "intervention",
            _BY_NAME["intervention"].choices[1:],
        ),
    ),
    (3, _present("thoracic_aorta", 1.159787)),
    (4, _present("postinfarct_septal_rupture", 1.462009)),
)

TERMS = {
    ADDITIVE: tuple(replace(term, weight=points) for points, term in _FIRST_TERMS),
    LOGISTIC: tuple(term for _, term in _FIRST_TERMS),
    SECOND: (
        Term("female", "Female", 0.2196434, "sex", ("female",)),
        Term("renal_moderate", "Clearance over 50, up to 85 mL/min", 0.303553, "creatinine_clearance", band=(50, 85)),
        Term("renal_severe", "Clearance up to 50 mL/min", 0.8592256, "creatinine_clearance", band=(-inf, 50)),
        Term("renal_dialysis", "On dialysis", 0.6421508, "dialysis"),
        _present("extracardiac_arteriopathy", 0.5360268),
        _present("poor_mobility", 0.2407181),
        _present("previous_cardiac_surgery", 1.118599),
        _present("chronic_lung_disease", 0.1886564),
        _present("active_endocarditis", 0.6194522),
        _present("critical_preoperative_state", 1.086517),
        _present("insulin_diabetes", 0.3542749),
        Term("nyha_2", "NYHA class II", 0.1070545, "nyha", ("2",)),
        Term("nyha_3", "NYHA class III", 0.2958358, "nyha", ("3",)),
        Term("nyha_4", "NYHA class IV", 0.5597929, "nyha", ("4",)),
        _present("ccs_4", 0.2226147),
        Term("lv_moderate", "Ejection fraction over 30, up to 50%", 0.3150652, "ejection_fraction", band=(30, 50)),
        Term("lv_poor", "Ejection fraction over 20, up to 30%", 0.8084096, "ejection_fraction", band=(20, 30)),
        Term("lv_very_poor", "Ejection fraction up to 20%", 0.9346919, "ejection_fraction", band=(-inf, 20)),
        _present("recent_mi", 0.1528943),
        Term("pa_moderate", "Pulmonary pressure over 30, up to 55 mmHg", 0.1788899, "pa_systolic", band=(30, 55)),
        Term("pa_severe", "Pulmonary pressure over 55 mmHg", 0.3491475, "pa_systolic", band=(55, inf)),
        Term("urgent", "Urgent", 0.3174673, "urgency", ("urgent",)),
        Term("emergency", "Emergency", 0.7039121, "urgency", ("emergency",)),
        Term("salvage", "Salvage", 1.362947, "urgency", ("salvage",)),
        Term("single_non_cabg", "One major procedure, not CABG", 0.0062118, "intervention", ("single_non_cabg",)),
        Term("two_procedures", "Two major procedures", 0.5521478, "intervention", ("two_procedures",)),
        Term(
            "three_or_more_procedures",
            "Three or more major procedures",
            0.9724533,
            "intervention",
            ("three_or_more_procedures",),
        ),
        _present("thoracic_aorta", 0.6527205),
    ),
}
