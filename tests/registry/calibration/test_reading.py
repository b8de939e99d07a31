"""Every factor here is invented."""

import csv
import io
import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from registry.calibration.reading import FactorRow, read_factors
from registry.files import workbooks
from registry.refusals import Refusal
from registry.vocabulary import CATEGORIES, END_POINT_LABELS

HEADER = "year,category,endpoint,factor\n"
EXPECTED = {
    (2007, "cabg", "operative_mortality"): 1.1,
    (2008, "cabg", "operative_mortality"): 1.2,
    (2007, "cabg", "short_stay"): 0.85,
    (2008, "cabg", "short_stay"): 0.9,
    (2008, "avr_cabg", "operative_mortality"): 1.432,
    (2007, "avr_cabg", "short_stay"): 0.7,
    (2008, "avr_cabg", "short_stay"): 1.0,
}
GRIDS = {
    "blocks": """O/E Ratio Multiplier Table for Calibration
2009 Harvest 2, data version 2.61

Isolated CABG
Outcome|2007|2008*
Operative Mortality|1.1|1.2
Short LOS (<6 days)|0.85|0.9

AVR+CABG
Outcome|2007|2008*
Operative Mortality|—|1.432
Short LOS (<6 days)|0.7|1
* Part of the year""",
    "title in the corner": """CAB Only|2007|2008 (Jan-Jun)
Operative Mortality|1.1|1.2
Short Stay|0.85|0.9
Page 1 of 2
AV Replace + CAB|2007|2008
Operative Mortality|N/A|1.432
Short Stay|0.7|1""",
    "as above": """Procedure|Outcome|2007|2008
Isolated CABG|Operative Mortality|1.1|1.2
|Short LOS|0.85|0.9
AVR + CABG|Operative Mortality|-|1.432
|Short LOS|0.7|1""",
    "end points across": """Year|Procedure|Operative Mortality|Short LOS
2007|Isolated CABG|1.1|0.85
|AVR + CABG|n/a|0.7
2008|Isolated CABG|1.2|0.9
|AVR + CABG|1.432|1""",
    "years down": """Table 1. Isolated CABG
|Operative Mortality|Short LOS
2007|1.1|0.85
2008|1.2|0.9
Table 2. CABG and AVR
2007|-|0.7
2008|1.432|1""",
    "categories across": """Year 2007
|Isolated CABG|AVR + CABG
Operative Mortality|1.1|-
Short LOS|0.85|0.7
Year 2008
Operative Mortality|1.2|1.432
Short LOS|0.9|1""",
}


def read(text, **defaults):
    data = text.encode() if isinstance(text, str) else text
    return {(row.year, row.category, row.endpoint): row.factor for row in read_factors(data, **defaults)}


def refusal(text, **defaults):
    with pytest.raises(Refusal) as caught:
        read(text, **defaults)
    return str(caught.value)


def save(rows, form):
    if form == "xlsx":
        typed = [[float(cell) if cell.replace(".", "").isdigit() else cell for cell in row] for row in rows]
        return workbooks.write([workbooks.Sheet("Sheet1", [], typed)])
    if form in ("; ", "    "):
        rows = [[cell.replace(".", ",") if cell[:1].isdigit() else cell for cell in row] for row in rows]
    if len(form) > 1 or form == " ":
        return "\n".join(form.join(row) for row in rows)
    output = io.StringIO()
    csv.writer(output, delimiter=form).writerows(rows)
    return output.getvalue()


FORMS = [",", "\t", "|", "; ", " ", "  ", "    "]


@pytest.mark.parametrize("form", [*FORMS, "xlsx"])
@pytest.mark.parametrize("grid", GRIDS)
def test_grids_give_the_same_factors_however_they_arrive(grid, form):
    assert read(save([line.split("|") for line in GRIDS[grid].splitlines()], form)) == EXPECTED


def test_table_layout_keeps_versions_and_lines_and_ignores_extra_columns():
    text = "Factors\n\nNote, Factor ,End Point,YEAR,category,model_version,events\nx,1.26,stroke,All,all,STS 2008,40\n"
    assert read_factors(text.encode()) == [FactorRow(None, None, "stroke", 1.26, "STS 2008", 4)]


def test_versions_keep_their_own_factors():
    text = "year,category,endpoint,factor,model_version\nall,all,stroke,1.1,A\nall,all,stroke,1.2,B\n"
    assert [(row.model_version, row.factor) for row in read_factors(text.encode())] == [("A", 1.1), ("B", 1.2)]


def test_labels_may_stand_after_the_factors_and_remarks_are_ignored():
    text = "2008,Outcome,2007,Procedure,Remarks\n1.1,Stroke,1.2,AVR,revised"
    assert read(text, category="cabg") == {(2008, "avr", "stroke"): 1.1, (2007, "avr", "stroke"): 1.2}
    assert "Line 1, column 4" in refusal("Outcome,2007,2008,Group\nStroke,1.1,1.2,AVR", category="cabg")


def test_two_rows_of_headings():
    text = """,Isolated CABG,,AVR+CABG,
,2007,2008,2007,2008
Operative Mortality,1.1,1.2,,1.432
Short LOS,0.85,0.9,0.7,1"""
    assert read(text) == EXPECTED


def test_every_sheet_is_read_under_its_name():
    sheets = [
        workbooks.Sheet("About", ["Exported by version"], [[2.5]]),
        workbooks.Sheet("MV Repair", ["", "2008"], [["Stroke", 1.1]]),
        workbooks.Sheet("MVR", ["", "2008"], [["Stroke", 1.3]]),
    ]
    assert read(workbooks.write(sheets)) == {(2008, "mv_repair", "stroke"): 1.1, (2008, "mvr", "stroke"): 1.3}


def test_defaults_fill_only_what_is_not_stated():
    assert read("Stroke 1.2\nAVR\nStroke 1.3", year=2008, category="all") == {
        (2008, None, "stroke"): 1.2,
        (2008, "avr", "stroke"): 1.3,
    }


def test_a_lost_corner_does_not_shift_the_years():
    assert read("2007\t2008\nStroke\t\t1.2\nReop\t1.1\t", category="cabg") == {
        (2008, "cabg", "stroke"): 1.2,
        (2007, "cabg", "reoperation"): 1.1,
    }


def test_all_takes_its_meaning_from_its_place():
    assert read("Category,Outcome,2008,All\nall,Stroke,1.1,1.2") == {
        (2008, None, "stroke"): 1.1,
        (None, None, "stroke"): 1.2,
    }


@pytest.mark.parametrize(
    ("label", "code"),
    [("MVr", "mv_repair"), ("MVR", "mvr"), ("MV Repair & CABG", "mv_repair_cabg"), ("CABG/MVR", "mvr_cabg")],
)
def test_category_labels(label, code):
    assert read(f"{HEADER}2008,{label},In-hospital Mortality,1.5") == {(2008, code, "hospital_mortality"): 1.5}


@pytest.mark.parametrize("value", ["0", "-1.2", "inf", "nan", "126", "1e400", "abc", "1.2.3", "126%", "0.001", "#REF!"])
@pytest.mark.parametrize("layout", [HEADER + "2008,cabg,stroke,{}", "CABG,2007,2008,2009\nStroke,1.1,1.1,{}"])
def test_bad_factors_are_named(layout, value):
    message = refusal(layout.format(value))
    assert "Line 2, column 4" in message
    assert f"“{value}”" in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (HEADER + "2008,tavr,stroke,1.1", "Line 2, column 2: “tavr” is not a known category"),
        (HEADER + "2008,redo CABG,stroke,1.1", "“redo CABG”"),
        (HEADER + "2008,cabg,all,1.1", "“all” is not a known end point"),
        (HEADER + "2008,cabg,Mortality (1 year),1.1", "not a known end point"),
        (HEADER + "208,cabg,stroke,1.1", "“208” is not a year"),
        (HEADER + "2908,cabg,stroke,1.1", "“2908” is not a year"),
        (HEADER + ",cabg,stroke,1.1", "an empty cell is not a year"),
        (HEADER + "2008,cabg,stroke,", "an empty cell is not a factor"),
        (HEADER + "2008,cabg,stroke,1,26", "“26” has no heading"),
        (HEADER + "2008,cabg,stroke,1.1\n2008,CABG,Stroke,1.2", "line 2, column 4 gives “1.1”"),
        (HEADER + "2008,cabg,stroke,1.1\n2008 avr stroke 1.2", "Line 3"),
        (HEADER, "No factors"),
        ("year,category,endpoint,factor,Factor\n2008,cabg,stroke,1.1,1.2", "both head"),
        ("endpoint,category,factor\nstroke,cabg,1.1", "no known year"),
        ("CABG\t2007\t2008\nStroke\t1.1\t1.2\nAVR + MVR\nReop\t1.3\t1.4", "Line 3, column 1: “AVR + MVR”"),
        ("CABG\t2007\t2008\nStroke\t1.1\t1.2\nTAVR\t2007\t2008\nReop\t1.3\t1.4", "“TAVR”"),
        ("CABG 2007 2008\nStroke 1.1 1.2\nAVR + MVR\nReop 1.3 1.4", "“AVR + MVR”"),
        ("CABG 2007 2008\nStroke 1.1 1.2\nBleeding 1.3 1.4", "“Bleeding”"),
        ("CABG 2007 2008\nStroke 1.1 1.2\nBleeding 1 1", "“Bleeding"),
        ("CABG 2007 2008\nStroke 1.1 1.2\nReop 1.3", "a dash for each empty cell"),
        ("CABG\t2007\t2008\nStroke\t1.1\t1.2\nReop 1.3 1.4", "Line 3"),
        ("CABG\t2007\t2008\nStroke\t1.1\t1.2\nReop\tlow\thigh", "“low” is not a factor"),
        ("CABG\t2007\t2008\nStroke\t1.1\t1.2\t1.3", "“1.3” has no heading"),
        ("CABG\t2007\t2O08\nStroke\t1.1\t1.2", "“2O08”"),
        ("CABG\t2007\t2007-2008\nStroke\t1.1\t1.2", "“2007-2008”"),
        ("CABG\t2007\t1008\nStroke\t1.1\t1.2", "“1008” is not a year"),
        ("CABG\nPublished\t2009\nStroke\t1.1", "“Published”"),
        ("CABG 2007 2008\nStroke 1.1 1.2\nMV Repair +\nCABG\nReop 1.3 1.4", "runs on to the next line"),
        ("CABG  Bleeding  Stroke  Reop\n2008  1.1  1.2", "3 headings"),
        ("CABG\t2007\t2008\nStroke\t1.1\t1.2\nNote\t1.3\t1.4", "“Note”"),
        ("Strok 1.3\nCABG 2008\nReop 1.1", "“Strok”"),
    ],
)
def test_refusals_name_the_cause(text, words):
    assert words in refusal(text)


def test_ten_faults_are_given_at_once():
    lines = refusal(HEADER + "2008,cabg,stroke,0\n" * 30).splitlines()
    assert len(lines) == 11
    assert lines[9].startswith("Line 11,")


def test_a_harvest_is_refused_without_quoting_it():
    assert "Quimby" not in refusal("name,record_id,date,stroke,reoperation\nQuimby,1,2024-01-01,0,0.5")


TABLES = st.dictionaries(
    st.tuples(st.integers(2005, 2008), st.sampled_from(list(CATEGORIES)), st.sampled_from(list(END_POINT_LABELS))),
    st.integers(100, 4000).map(lambda thousandths: thousandths / 1000),
    min_size=1,
    max_size=12,
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(TABLES, st.sampled_from(FORMS), st.permutations(range(3)), st.booleans())
def test_round_trip(table, form, axes, as_grid):
    def name(axis, value):
        return str(value) if axis == 0 else (CATEGORIES | END_POINT_LABELS)[value]

    rows = [HEADER.strip().split(","), *([*map(str, key), str(factor)] for key, factor in table.items())]
    if as_grid:
        blocks, down, across = (sorted({key[axis] for key in table}) for axis in axes)
        arranged = {tuple(key[axis] for axis in axes): str(factor) for key, factor in table.items()}
        rows = []
        for block in blocks:
            rows += [[name(axes[0], block)], ["", *(name(axes[2], column) for column in across)]]
            rows += [[name(axes[1], row), *(arranged.get((block, row, c), "-") for c in across)] for row in down]
    assert read(save(rows, form)) == table


def test_any_jumble_of_labels_gives_factors_or_a_refusal():
    chance = random.Random(1)
    words = ["CABG", "AVR", "Stroke", "2007", "2008", "all", "1.1", "1", "-", "", "x", *HEADER.strip().split(",")]
    for _ in range(5000):
        rows = [chance.choices(words, k=chance.randint(1, 4)) for _ in range(chance.randint(1, 5))]
        with suppress(Refusal):
            assert set(read(save(rows, chance.choice(FORMS)), year=2008, endpoint="stroke").values()) <= {1, 1.1}


@settings(derandomize=True, deadline=None, max_examples=400)
@given(st.sampled_from(list(GRIDS.values())), st.sampled_from(FORMS), st.data())
def test_damage_gives_factors_or_a_refusal(grid, form, data):
    damaged = bytearray(save([line.split("|") for line in grid.splitlines()], form).encode())
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(damaged)))
        damaged[start : start + data.draw(st.integers(0, 12))] = data.draw(st.binary(max_size=3))
    with suppress(Refusal):
        assert all(0.05 <= factor <= 20 for factor in read(bytes(damaged)).values())
