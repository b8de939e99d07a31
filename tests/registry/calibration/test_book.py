"""Which factor a case takes. All factors here are invented, apart from the two examples of Jin et al. (2010)."""

from datetime import date

import pytest
from pytest import approx

from audit.runs.case_list import case_list
from audit.runs.edition import live_edition
from audit.runs.pipeline import bring_up_to_date
from audit.runs.reading import read
from audit.runs.selection import Provider
from registry.access.viewer import Viewer
from registry.calibration import publishing, versions
from registry.calibration.models import CalibrationTable, ModelVersion
from registry.refusals import Refusal
from tests.building import load, operations, publish, report

pytestmark = pytest.mark.django_db
SYSTEM = Viewer.system()


def operate(*days, risk=0.025, category="cabg"):
    load([operations(1, start=day, risk=risk, category=category)[0] for day in days], "--model", "sts")


def table(*rows, published="2010-01-01", kind="ratio"):
    """Each row is year,category,factor and perhaps a model version."""
    cells = [[*row.split(","), ""][:4] for row in rows]
    lines = ["year,category,factor,model_version,endpoint", *(",".join([*c, "operative_mortality"]) for c in cells)]
    publish("\n".join(lines), "--kind", kind, model="sts", published=published, report=f"Of {published}: {rows}")


def cases(*fields):
    edition = live_edition()
    found = case_list(read(SYSTEM, edition, Provider(), edition.select()))[:]
    return [tuple(case[name] for name in fields) if fields[1:] else case[fields[0]] for case in found]


@pytest.mark.parametrize(("raw", "factor", "shown"), [(0.025, 1.25, "2.00%"), (0.008, 1.26, "0.63%")])
def test_a_ratio_divides_the_risk(raw, factor, shown):
    operate("2008-06-01", risk=raw)
    table(f"2008,cabg,{factor}")
    assert f"{cases('risk')[0]:.2%}" == shown


def test_an_odds_factor_multiplies_the_odds():
    operate("2008-06-01", risk=0.2)
    table("2008,cabg,2", kind="odds")
    assert cases("risk") == [approx(1 / 3)]


def test_new_years_eve_and_day_take_different_factors_and_model_versions():
    operate("2007-12-31", "2008-01-01")
    table("all,all,2,STS 2004", "all,all,4,STS 2008", published="2009-01-01")
    assert cases("factor") == [2, 4]
    table("2007,cabg,1.5", "2008,cabg,1.25")
    assert cases("factor") == [1.5, 1.25]


def test_the_latest_report_wins_whatever_the_order_of_entry_and_older_years_keep_older_tables():
    operate("2008-06-01", "2009-06-01")
    table("2009,cabg,1.3", published="2010-05-01")
    table("2008,cabg,1.1", "2009,cabg,1.2", published="2010-02-01")
    assert cases("factor") == [1.1, 1.3]
    table("2009,cabg,1.4", published="2010-05-01")
    assert cases("factor") == [1.1, 1.4]


def test_within_a_table_the_year_counts_before_the_category():
    operate("2008-06-01", "2009-06-01", "2010-06-01")
    table("2008,cabg,1.1", "2008,all,1.2", "2009,all,1.3", "all,cabg,1.4,STS 2008", "all,all,1.5,STS 2008")
    assert cases("factor") == [1.1, 1.3, 1.4]


def test_a_factor_is_carried_one_year_and_never_into_another_model_version():
    operate("2007-06-01", "2008-06-01", "2010-06-01", "2011-06-01")
    table("2006,cabg,1.5", "2007,avr,1.6", "2009,cabg,1.2")
    expected = [(1.5, True, None), (None, False, "no_factor"), (1.2, True, None), (None, False, "no_factor")]
    assert cases("factor", "provisional", "excluded") == expected
    table("2007,cabg,1.7", published="2010-02-01")
    assert cases("factor")[:2] == [1.7, None]


def test_moving_a_versions_start_moves_its_cases_and_leaves_old_runs():
    operate("2008-03-01")
    table("all,all,2,STS 2004", "all,all,4,STS 2008")
    before, version = report(), ModelVersion.objects.get(name="STS 2008")
    versions.change_version(
        viewer=SYSTEM, version_id=version.pk, name="STS 2008", starts=date(2008, 7, 1), confirmed=True
    )
    bring_up_to_date()
    assert cases("factor") == [2]
    assert report("--run", before["run"]) == before
    with pytest.raises(Refusal, match="must start before STS 2018"):
        versions.change_version(viewer=SYSTEM, version_id=version.pk, name="x", starts=date(2020, 1, 1), confirmed=True)


def test_a_withdrawn_table_gives_way_and_the_same_table_twice_is_one():
    operate("2008-06-01")
    table("2008,cabg,1.1", published="2009-01-01")
    for _ in range(2):
        table("2008,cabg,11")
    assert CalibrationTable.objects.count() == 2
    publishing.withdraw(viewer=SYSTEM, table_id=CalibrationTable.objects.latest("pk").pk, reason="A slip")
    bring_up_to_date()
    assert cases("factor") == [1.1]


@pytest.mark.parametrize(
    ("row", "cause"),
    [("all,all,2", "belongs to one model version"), ("2008,cabg,0", "factor"), ("2008,cabg,2,STS 1999", "STS 1999")],
)
def test_a_bad_table_names_its_cause_and_stores_nothing(row, cause):
    with pytest.raises(Exception, match=cause):
        table("2007,cabg,1.1", row)
    assert not CalibrationTable.objects.exists()


def test_a_report_dated_in_the_future_is_refused():
    with pytest.raises(Exception, match="in the future"):
        table("2008,cabg,1.1", published="2099-01-01")
