"""The STS harvest fields that are kept, with their codes by data version. Every other field is never read."""

from registry.harvests.columns import MISSING, Code, Column, Kind, Layout, code
from registry.harvests.plain import NO_PATIENT
from registry.vocabulary import END_POINTS

_NO = code("no", "2", "No|N|False|None")
_YES_NO = (code("yes", "1", "Yes|Y|True"), _NO)
_UNKNOWN = code("unknown", "3", "Unknown")
_ALIVE_DEAD = (code("alive", "1", "Alive"), code("dead", "2", "Dead|Died|Deceased"))
# A procedure forced by a complication leaves the case in the category that was intended.
_UNPLANNED = (
    code("yes", "3", "Yes, planned|Planned", since="2.81"),
    code("forced", "4", "Yes, unplanned due to surgical complication", since="2.81"),
    code("yes", "5", "Yes, unplanned due to unsuspected disease or anatomy", since="2.81"),
)
_PLANNED = (code("yes", "1", "Yes|Y|True", until="2.73"), _NO, *_UNPLANNED)
# For fields whose move to the planned and unplanned codes is not known for every version.
_EITHER = (*_YES_NO, *_UNPLANNED)
_NONE = code("no", "1", "No|N|None")
_ANY_PROCEDURE = (
    _NONE,
    code("yes", "2 3 4 5 6 7", "A procedure|Yes|Replacement|Repair|Reconstruction|Annuloplasty only|Valvectomy"),
)
_REPAIR = "Repair|Repair/Reconstruction|Reconstruction"


def _field(name: str, label: str, *codes: Code) -> Column:
    return Column(name, name, label, Kind.CHOICE, codes)


_RECORD = (
    Column("RecordID", "record_id", "Record id", Kind.CODE, missing=frozenset()),
    Column("SurgDt", "date", "Date of surgery", Kind.DATE, missing=frozenset(), hints="op date|surgery date"),
    Column("ParticID", "unit", "Participant: the unit", Kind.CODE, high=64, missing=frozenset()),
    _field(
        "DataVrsn",
        "Data version; if empty, the one required on the date of surgery",
        code("2.35", "2.35", "2.35"),
        code("2.41", "2.41", "2.41"),
        code("2.52.1", "2.52.1 2.52", "2.52.1"),
        code("2.61", "2.61", "2.61"),
        code("2.73", "2.73", "2.73"),
        code("2.81", "2.81", "2.81"),
        code("2.9", "2.9 2.90", "2.9"),
        code("4.20.2", "4.20.2 4.20 4.2", "4.20.2"),
    ),
    Column("PatID", "patient", "Patient id", Kind.PATIENT, missing=NO_PATIENT),
    # A filler such as 9999999999 would make one surgeon of many.
    Column("SurgNPI", "npi", "Surgeon's NPI", Kind.CODE, missing=MISSING | {"0", "0" * 10, "9" * 10}),
    Column("Surgeon", "surgeon", "Surgeon, if there is no NPI", Kind.CODE, high=200, missing=frozenset()),
    Column("AdmitDt", "admitted", "Date of admission", Kind.DATE),
    Column("DischDt", "discharged", "Date of discharge", Kind.DATE),
    Column("MtDate", "died", "Date of death", Kind.DATE),
    Column("OREntryDT", "time", "Time of entry to theatre", Kind.TIME),
    Column("SIStartDT", "incision", "Time of incision", Kind.TIME),
    Column("Age", "age", "Age in completed years", Kind.NUMBER, high=120),
    Column("Gender", "sex", "Sex", Kind.CHOICE, (code("male", "1", "Male|M"), code("female", "2", "Female|F"))),
    Column(
        "Status",
        "urgency",
        "Urgency",
        Kind.CHOICE,
        (
            code("elective", "1", "Elective"),
            code("urgent", "2", "Urgent"),
            code("emergency", "3", "Emergent|Emergency"),
            code("salvage", "4", "Emergent salvage|Salvage"),
        ),
    ),
    _field("Dialysis", "On dialysis before surgery", *_YES_NO, _UNKNOWN),
    Column("CreatLst", "CreatLst", "Last creatinine before surgery (mg/dL)", Kind.NUMBER, low=0.1, high=30),
)

OTHER_PROCEDURES = {
    "VSPV": "Pulmonary valve procedure",
    "AortProc": "Procedure on the aorta",
    "OpONCard": "Non-cardiac procedure",
    "VAD": "Assist device",
    "VADImp": "Assist device implanted",
    "VSTCV": "Transcatheter aortic valve",
    "VSTCVMit": "Transcatheter mitral valve",
    "CCancCase": "Cancelled case",
    "OCarLVA": "Left ventricular aneurysm repair",
    "OCarVSD": "Ventricular septal defect repair",
    "OCarBati": "Batista procedure",
    "OCarSVR": "Surgical ventricular restoration",
    "OCarCong": "Congenital defect repair",
    "OCarLasr": "Laser revascularisation",
    "OCarTrma": "Cardiac trauma",
    "OCarCrTx": "Heart transplant",
    "OCarAICD": "Implanted defibrillator",
    "OCarOthr": "Other cardiac procedure",
}
_PROCEDURES = (
    _field("OpCAB", "Coronary bypass", *_PLANNED),
    _field(
        "OpAortic",
        "Aortic valve procedure, up to 2.61",
        _NONE,
        code("replacement", "2", "Replacement"),
        code("other", "3 4 5 6 7 8 9 10", f"Repair or root procedure|{_REPAIR}"),
    ),
    _field(
        "OpMitral",
        "Mitral valve procedure, up to 2.61",
        _NONE,
        code("repair", "2", "Annuloplasty only"),
        code("replacement", "3", "Replacement"),
        code("repair", "4", f"Reconstruction with annuloplasty|Reconstruction w/ annuloplasty|{_REPAIR}"),
        code("repair", "5", "Reconstruction without annuloplasty|Reconstruction w/out annuloplasty"),
    ),
    _field("OpValve", "Any valve procedure", *_YES_NO),
    _field("VSAV", "Aortic valve procedure, from 2.73", *_PLANNED),
    _field(
        "VSAVPr",
        "Kind of aortic valve procedure",
        code("replacement", "1", "Replacement"),
        code("other", "2", _REPAIR),
        code("other", "3", "Root procedure, or work on a prosthesis"),
        code("other", "4 5 6 7 8 9 10 11 12 13 14 15", "Root procedure", until="2.81"),
    ),
    _field("VSMV", "Mitral valve procedure, from 2.73", *_PLANNED),
    _field(
        "VSMVPr",
        "Kind of mitral valve procedure",
        code("repair", "1", _REPAIR),
        code("replacement", "2", "Replacement"),
        code("other", "3", "Work on a prosthesis", since="4.20.2"),
    ),
    _field("OpTricus", "Tricuspid procedure, up to 2.73", *_ANY_PROCEDURE),
    _field("OpPulm", "Pulmonary valve procedure, up to 2.73", *_ANY_PROCEDURE),
    _field("VSTV", "Tricuspid procedure, from 2.81", *_EITHER),
    _field("OCarASD", "Atrial septal defect repair", *_EITHER),
    *(_field(name, label, *_EITHER) for name, label in OTHER_PROCEDURES.items()),
)

_OUTCOMES = (
    _field("MtDCStat", "Status at discharge, up to 2.81", *_ALIVE_DEAD),
    _field(
        "DischMortStat",
        "Status at discharge, from 2.9",
        code("in_hospital", "1", "In hospital, alive"),
        code("dead", "2", "Died in hospital|Dead"),
        code("alive", "3", "Discharged alive, last known status alive|Discharged, last known alive|Alive"),
        code("died_later", "4", "Discharged alive, died after discharge|Discharged alive, died later"),
        code("alive", "5", "Discharged to hospice", since="4.20.2"),
    ),
    _field("Mt30Stat", "Status at 30 days", *_ALIVE_DEAD, _UNKNOWN),
    _field("MtOpD", "Operative death", *_YES_NO),
    _field("Mortalty", "Any known death, however late", *_YES_NO),
    _field("Complics", "Any complication", *_YES_NO),
    _field("COpReBld", "Reoperation for bleeding", *_YES_NO),
    _field(
        "COpReVlv",
        "Reintervention on a valve",
        *_YES_NO,
        code("yes", "3", "Yes, surgical", since="2.73"),
        code("catheter", "4", "Yes, transcatheter", since="2.73"),
    ),
    _field(
        "COpReGft",
        "Reintervention on a graft, up to 2.81",
        *_YES_NO,
        code("yes", "3", "Yes, surgical", since="2.73"),
        code("catheter", "4", "Yes, PCI", since="2.73"),
    ),
    _field("CReintMI", "Reintervention for ischaemia, from 2.9", *_YES_NO),
    _field(
        "CReintMIIntTy",
        "Kind of reintervention for ischaemia",
        code("yes", "1", "Surgery"),
        code("catheter", "2", "PCI"),
        code("yes", "3", "Both"),
    ),
    _field("CAortReint", "Reintervention on the aorta, from 2.9", *_YES_NO),
    _field(
        "CAortReintTy", "Kind of aortic reintervention", code("yes", "1", "Open"), code("catheter", "2", "Endovascular")
    ),
    _field("COpReOth", "Reoperation for another cardiac reason", *_YES_NO),
    _field("COpReNon", "Reoperation for a non-cardiac reason", *_YES_NO),
    _field(
        "CNStrokP",
        "Permanent stroke",
        *_YES_NO,
        code(
            "yes",
            "3 4 5",
            "Yes, of a stated type|Yes, hemorrhagic|Yes, ischemic|Yes, embolic|Yes, undetermined type",
            since="2.81",
        ),
    ),
    _field("CPVntLng", "Prolonged ventilation", *_YES_NO),
    _field("CRenFail", "Renal failure", *_YES_NO),
    _field("SurSInf", "Any surgical site infection", *_YES_NO),
    _field("CIStDeep", "Deep sternal infection, up to 2.73", *_YES_NO),
    _field("CSternalMedia", "Mediastinitis, in 2.73", *_YES_NO),
    _field(
        "DeepSternInf",
        "Deep sternal infection or mediastinitis, from 2.81",
        *_YES_NO,
        code("yes", "3", "Yes, within 30 days of procedure|Yes, within 30 days"),
        code("yes", "4", "Yes, later in the same stay|Yes, >30 days after procedure but during hosp. for surgery"),
    ),
)

_RISKS = tuple(
    Column(name, f"sts_{endpoint}", f"Raw risk: {END_POINTS[endpoint].label.lower()}", Kind.RISK)
    for name, endpoint in {
        "PredMort": "operative_mortality",
        "PredReop": "reoperation",
        "PredStro": "stroke",
        "PredRenF": "renal_failure",
        "PredDeep": "deep_infection",
        "PredVent": "prolonged_ventilation",
        "PredMM": "morbidity_or_mortality",
        "Pred6D": "short_stay",
        "Pred14D": "long_stay",
    }.items()
)

STS = Layout("sts", "STS harvest", (*_RECORD, *_PROCEDURES, *_OUTCOMES, *_RISKS))
