"""Category and outcomes from STS fields. Each table of cases is one file, with versions mixed as in a harvest."""

from datetime import date, timedelta

import pytest

from registry.access.models import Surgeon
from registry.vocabulary import ASSUMED, END_POINTS, NO, YES
from tests.registry.harvests.loading import as_file, found, load, stored

pytestmark = pytest.mark.django_db
YEARS = {"2.41": 2003, "2.52.1": 2006, "2.61": 2009, "2.73": 2012, "2.81": 2015, "2.9": 2018, "4.20.2": 2022}


def record(number, version, fields):
    """Fields are written "OpCAB=1 MtDate=+12", where +12 is that many days after surgery."""
    row = {"ParticID": "10001", "RecordID": f"R{number}", "DataVrsn": version}
    values = dict(pair.split("=") for pair in fields.split())
    surgery = date(int(values.pop("year", YEARS[version])), 3, 1)
    for name, value in {"SurgDt": "+0", **values}.items():
        row[name] = (surgery + timedelta(int(value))).strftime("%m/%d/%Y") if value.startswith("+") else value
    return row


def harvest(table):
    return as_file([record(number, *row[:2]) for number, row in enumerate(table)], "|")


def check(table, *names):
    load(harvest(table))
    cases = stored()
    assert [(*row[:2], *(cases[f"R{number}"][name] for name in names)) for number, row in enumerate(table)] == table


def test_category_in_each_data_version():
    table = []
    for version in ("2.41", "2.52.1", "2.61"):
        table += [
            (version, "OpCAB=1 OpAortic=1 OpMitral=1", "cabg"),
            (version, "OpCAB=2 OpAortic=2 OpMitral=1", "avr"),
            (version, "OpCAB=1 OpAortic=2", "avr_cabg"),
            (version, "OpCAB=2 OpMitral=3", "mvr"),
            (version, "OpCAB=1 OpMitral=3", "mvr_cabg"),
            (version, "OpCAB=2 OpMitral=2", "mv_repair"),
            (version, "OpCAB=1 OpMitral=5", "mv_repair_cabg"),
            (version, "OpCAB=1 OpAortic=3", "other"),
            (version, "OpCAB=2 OpAortic=2 OpMitral=3", "other"),
            (version, "OpCAB=1 OpTricus=2", "other"),
            (version, "OpCAB=1 OCarASD=1", "other"),
        ]
    for version, yes in (("2.73", 1), ("2.81", 3), ("2.9", 5), ("4.20.2", 3)):
        table += [
            (version, f"OpCAB={yes} OpValve=2", "cabg"),
            (version, f"OpCAB=2 VSAV={yes} VSAVPr=1", "avr"),
            (version, f"OpCAB={yes} VSAV={yes} VSAVPr=1", "avr_cabg"),
            (version, f"OpCAB=2 VSAV={yes} VSAVPr=2", "other"),
            (version, f"OpCAB=2 VSMV={yes} VSMVPr=1", "mv_repair"),
            (version, f"OpCAB=2 VSMV={yes} VSMVPr=2", "mvr"),
            (version, f"OpCAB={yes} VSMV={yes} VSMVPr=2", "mvr_cabg"),
            (version, f"OpCAB={yes} VSMV={yes} VSMVPr=1", "mv_repair_cabg"),
            (version, f"OpCAB={yes} VSMV={yes}", "other"),
            (version, f"OpCAB={yes} OpValve=1", "other"),
            (version, f"OpCAB={yes} OCarASD=1", "cabg"),
            (version, f"OpCAB=2 VSAV={yes} VSAVPr=1 VSTCV=1", "other"),
        ]
    table += [
        ("2.9", "OpCAB=4 VSAV=3 VSAVPr=1", "avr"),
        ("2.9", "OpCAB=3 OpValve=1 VSMV=4 VSMVPr=2", "cabg"),
        ("2.9", "OpCAB=3 AortProc=4", "cabg"),
        ("2.9", "OpCAB=3 AortProc=3", "other"),
        ("2.9", "OpCAB=2 VSMV=3 VSMVPr=1 VSTV=3", "other"),
        ("2.9", "OpCAB=2 VSMV=3 VSMVPr=1 VSTV=3 PredMort=0.01", "mv_repair"),
    ]
    check(table, "category")


def test_death_from_all_its_fields():
    table = [
        ("2.61", "MtDCStat=1 Mt30Stat=1 Mortalty=2", NO, NO),
        ("2.61", "MtDCStat=2", YES, YES),
        ("2.61", "MtDCStat=1 Mt30Stat=2", YES, NO),
        ("2.61", "MtDCStat=1 MtOpD=1", YES, NO),
        ("2.61", "MtDCStat=1 Mt30Stat=3", ASSUMED, NO),
        ("2.61", "MtDCStat=1 Mt30Stat=3 MtOpD=2", ASSUMED, NO),
        ("2.73", "MtDCStat=1", ASSUMED, NO),
        ("2.73", "MtDCStat=1 Mortalty=1 MtOpD=2", NO, NO),
        ("2.81", "MtDCStat=1 Mortalty=1 MtDate=+30", YES, NO),
        ("2.81", "MtDCStat=1 Mortalty=1 MtDate=+31", NO, NO),
        ("2.81", "MtDCStat=2 Mt30Stat=1 MtDate=+45", YES, YES),
        ("2.9", "DischMortStat=2 Mt30Stat=1 MtDate=+45", YES, YES),
        ("2.9", "DischMortStat=1 Mt30Stat=1", ASSUMED, ASSUMED),
        ("2.9", "DischMortStat=1 Mt30Stat=1 MtDate=+45", YES, YES),
        ("2.81", "Mortalty=1 Mt30Stat=1 MtDate=+45", YES, YES),
        ("2.81", "Mortalty=1 Mt30Stat=1 MtDate=+45 MtOpD=2", NO, NO),
        ("2.81", "Mt30Stat=1", ASSUMED, ASSUMED),
        ("2.9", "DischMortStat=3 Mt30Stat=1", NO, NO),
        ("2.9", "DischMortStat=3 DischDt=+40", NO, NO),
        ("2.9", "DischMortStat=4", ASSUMED, NO),
        ("2.9", "DischMortStat=4 MtDate=+200", NO, NO),
        ("2.9", "DischMortStat=4 MtOpD=1 MtDate=+40", YES, NO),
        ("4.20.2", "DischMortStat=5 Mt30Stat=2", YES, NO),
        ("4.20.2", "DischDt=+40 MtDate=+40", YES, YES),
        ("4.20.2", "Mt30Stat=3", None, None),
        ("4.20.2", "", None, None),
    ]
    check(table, "operative_mortality", "hospital_mortality")


def test_reoperation():
    table = [
        ("2.61", "Complics=2", NO),
        ("2.61", "Complics=1 COpReBld=1", YES),
        ("2.61", "Complics=1 COpReBld=2 COpReNon=1", YES),
        ("2.61", "Complics=1 COpReGft=1", YES),
        ("2.81", "Complics=1 COpReVlv=3", YES),
        ("2.81", "Complics=1 COpReVlv=4 COpReGft=4", NO),
        ("2.9", "Complics=1 COpReNon=1", YES),
        ("2.9", "Complics=1 COpReNon=1 year=2019", NO),
        ("2.9", "Complics=1 CReintMI=1 CReintMIIntTy=2", NO),
        ("2.9", "Complics=1 CReintMI=1 CReintMIIntTy=3", YES),
        ("4.20.2", "Complics=1 CAortReint=1 CAortReintTy=1", YES),
        ("4.20.2", "Complics=1 COpReNon=1", NO),
        ("4.20.2", "Complics=1 COpReOth=1", YES),
        ("4.20.2", "", None),
    ]
    check(table, "reoperation")


def test_complications_and_their_parents():
    table = [
        ("2.61", "Complics=2", NO, NO, NO, NO),
        ("2.61", "Complics=1 CNStrokP=1 CRenFail=2 CPVntLng=1 CIStDeep=1", YES, NO, YES, YES),
        ("2.73", "Complics=1 CSternalMedia=1 CRenFail=1", NO, YES, NO, YES),
        ("2.81", "Complics=1 CNStrokP=4 DeepSternInf=2", YES, NO, NO, NO),
        ("2.9", "Complics=2 SurSInf=1 DeepSternInf=3", NO, NO, NO, YES),
        ("2.9", "Complics=1 CNStrokP=5 SurSInf=1 DeepSternInf=4", YES, NO, NO, YES),
        ("2.9", "Complics=2", NO, NO, NO, None),
        ("4.20.2", "SurSInf=2", None, None, None, NO),
    ]
    check(table, "stroke", "renal_failure", "prolonged_ventilation", "deep_infection")


def test_major_morbidity_or_death():
    quiet = "Complics=2 COpReBld= CNStrokP= CRenFail= CPVntLng= CIStDeep="
    table = [
        ("2.61", f"{quiet} MtDCStat=1 Mt30Stat=1", NO),
        ("2.61", f"{quiet} MtDCStat=1 Mt30Stat=3", ASSUMED),
        ("2.61", quiet, None),
        ("2.61", "MtDCStat=2", YES),
        ("2.61", "Complics=1 CPVntLng=1", YES),
        ("2.61", "MtDCStat=1 Mt30Stat=1", None),
    ]
    check(table, "morbidity_or_mortality")


def test_length_of_stay():
    table = [
        ("2.61", "MtDCStat=1 DischDt=+5", YES, NO),
        ("2.61", "MtDCStat=1 DischDt=+6", NO, NO),
        ("2.61", "MtDCStat=1 DischDt=+14", NO, NO),
        ("2.61", "MtDCStat=1 DischDt=+15", NO, YES),
        ("2.61", "MtDCStat=2 DischDt=+2", NO, NO),
        ("2.61", "MtDCStat=1 Mt30Stat=2 DischDt=+4 MtDate=+20", YES, NO),
        ("2.9", "DischMortStat=2 MtDate=+20", NO, YES),
        ("2.9", "DischMortStat=2", NO, None),
        ("2.9", "DischMortStat=3", None, None),
    ]
    check(table, "short_stay", "long_stay")


def test_existing_renal_failure_has_no_risk_of_it():
    table = [
        ("2.61", "PredRenF=0.1 Dialysis=1", None),
        ("2.61", "PredRenF=0.1 Dialysis=2 CreatLst=4.5", 0.1),
        ("2.9", "PredRenF=0.1 Dialysis=2 CreatLst=4.0", None),
        ("2.9", "PredRenF=0.1 Dialysis=3 CreatLst=3.9", 0.1),
    ]
    check(table, "sts_renal_failure")


def test_a_missing_column_leaves_its_end_points_unavailable_for_every_case():
    data = harvest([("2.61", "MtDCStat=1 Complics=2 CRenFail="), ("2.61", "MtDCStat=2 Complics=1 CRenFail=1")])
    assert {"CNStrokP", "DischDt"} <= {finding.column for finding in found(data)["missing_column"]}
    load(data)
    available = {name for name in END_POINTS for case in stored().values() if case[name] is not None}
    assert available == {"operative_mortality", "hospital_mortality", "renal_failure"}


def test_a_code_is_judged_by_its_rows_data_version():
    table = [("2.73", "OpCAB=1"), ("2.73", "OpCAB=3"), ("2.9", "OpCAB=1"), ("2.9", "OpCAB=3 Mt30Stat=0")]
    table += [("2.9", "DischMortStat=5"), ("2.9", "DataVrsn=9.9"), ("2.9", "Mt30Stat=1.Dead"), ("2.9", "OpCAB=Yes")]
    unknown = found(harvest(table))["unknown_code"]
    assert [(finding.record_id, finding.column) for finding in unknown] == [
        ("R1", "OpCAB"),
        ("R2", "OpCAB"),
        ("R3", "Mt30Stat"),
        ("R4", "DischMortStat"),
        ("R5", "DataVrsn"),
        ("R6", "Mt30Stat"),
    ]
    assert "In data version 2.9" in unknown[1].remedy


def test_labels_read_as_their_codes():
    load("ParticID,RecordID,SurgDt,OpCAB,MtDCStat,Gender,Status / A,1,2009-01-05,1,2,2,3")
    load("ParticID,RecordID,SurgDt,OpCAB,MtDCStat,Gender,Status / A,2,2009-01-05,1. Yes,DEAD,Female (2),Emergent")
    first, second = stored().values()
    assert first | {"procedure__record_id": ""} == second | {"procedure__record_id": ""}
    assert (first["category"], first["hospital_mortality"], first["urgency"]) == ("cabg", YES, "emergency")


def test_contradictions_and_disputed_scores_are_warned_of():
    table = [
        ("2.61", "OpCAB=1 PredMort=0.01 MtDCStat=2 MtOpD=2"),
        ("2.61", "OpCAB=1 PredMort=0.01 MtDCStat=1 Mt30Stat=1 MtDate=+10"),
        ("2.61", "OpCAB=1 PredMort=0.01 MtDCStat=2 Mt30Stat=1 MtDate=+45"),
        ("2.61", "OpCAB=2 PredMort=0.01 MtDCStat=1 Mortalty=1"),
        ("2.61", "OpCAB=1 MtDCStat=1"),
    ]
    records = {rule: [finding.record_id for finding in listed] for rule, listed in found(harvest(table)).items()}
    assert records["contradictory_death"] == ["R0", "R1"]
    assert records["undated_death"] == ["R3"]
    assert records["score_category"] == ["R3", "R4"]


def test_a_resend_without_a_death_field_resurrects_nobody():
    load(harvest([("2.61", "MtDCStat=1 Mt30Stat=2 PredMort=0.01")]))
    load(harvest([("2.61", "MtDCStat=1 PredMort=0.03")]))
    assert (stored("operative_mortality"), stored("sts_operative_mortality")) == ({"R0": YES}, {"R0": 0.03})
    load(harvest([("2.61", "Mt30Stat=")]))
    assert stored("operative_mortality") == {"R0": ASSUMED}


def test_the_layout_that_spoke_last_gives_the_outcome():
    sts = harvest([("2.61", "OpCAB=1 MtDCStat=1 Mt30Stat=1 SurgNPI=1234567893")])
    load(sts)
    load("unit,record_id,date,operative_mortality,surgeon / 10001,R0,2009-03-01,1,S1")
    case = stored()["R0"]
    assert (case["operative_mortality"], case["category"], case["surgeon__code"]) == (YES, "cabg", "S1")
    load("unit,record_id,date,operative_mortality / 10001,R0,2009-03-01,")
    assert stored("operative_mortality") == {"R0": None}
    load(sts)
    assert stored("operative_mortality") == {"R0": NO}


def test_an_npi_is_one_surgeon_everywhere_and_a_name_is_local():
    load(
        "ParticID,RecordID,SurgDt,SurgNPI,Surgeon,OREntryDT,SIStartDT / A,1,03/04/2020,1234567893,Ash,03/04/2020 08:00,"
        " / B,2,03/04/2020,1234567893,Ash,,03/04/2020 09:30 / A,3,03/04/2020,,Oak,, / B,4,03/04/2020,9999999999,Oak,,"
    )
    surgeons = {(one.code, one.unit and one.unit.code, one.seen_at.count()) for one in Surgeon.objects.all()}
    assert surgeons == {("1234567893", None, 2), ("Oak", "A", 1), ("Oak", "B", 1)}
    assert stored("time") == {"1": 8 * 3600, "2": 9.5 * 3600, "3": None, "4": None}
    assert set(stored("date").values()) == {date(2020, 3, 4)}


def test_a_patient_still_in_hospital_at_day_30_has_a_long_stay():
    table = [
        ("4.20.2", "DischMortStat=1 Mt30Stat=1", NO, YES),
        ("4.20.2", "DischMortStat=1", None, None),
        ("4.20.2", "DischMortStat=3 DischDt=+4", YES, NO),
    ]
    check(table, "short_stay", "long_stay")


def test_an_npi_that_a_spreadsheet_took_for_a_number_is_the_same_surgeon():
    load(harvest([("2.9", f"SurgNPI={npi}") for npi in ("1234567893", "1234567893.0", "1,234,567,893")]))
    assert Surgeon.objects.get().code == "1234567893"
