"""A small registry with one of everything, and an address for every route. Tests that walk all pages share it."""

from datetime import date
from types import SimpleNamespace

from django.urls import URLResolver, get_resolver

from audit.reviews import queries, signing
from audit.reviews.models import Review
from audit.runs.edition import live_edition
from registry.access.models import Token, Unit
from registry.access.viewer import Viewer
from registry.calibration.models import CalibrationTable, ModelVersion
from registry.harvests.models import Harvest, Procedure, UnitMapping
from registry.jobs.models import Job
from tests.accounts import token_header
from tests.building import as_csv, load, operations, publish, surgeon
from tests.registry.harvests.loading import send

# Whatever people can type, with what would make it markup or a formula.
TYPED = "=<i>x</i>&\"'"


def build(person):
    """Units A and B. At A, surgeon S1 has too many deaths, and so a review."""
    people = {"admin": person("admin"), "lead": person("lead", unit="A"), "manager": person("data_manager", unit="A")}
    people |= {"other lead": person("lead", unit="B"), "other manager": person("data_manager", unit="B")}
    people |= {"unit admin": person("admin", unit="A"), "national lead": person("lead")}
    Unit.objects.filter(code="A").update(name=TYPED)
    publish(report=TYPED)
    load(
        operations(300, deaths=range(200, 300, 4), risk=0.05, patient_id="")
        + [row for code in ("S2", "S3") for row in operations(300, surgeon=code, deaths=range(0, 300, 20), risk=0.05)]
    )
    load(operations(60, unit="B", surgeon="S9", deaths=[3]))
    people |= {
        "surgeon": person("surgeon", surgeon=surgeon("S1")),
        "colleague": person("surgeon", surgeon=surgeon("S2")),
    }
    people["other surgeon"] = person("surgeon", surgeon=surgeon("S9", "B"))
    nobody = person("lead")
    nobody.user.grants.all().delete()
    people["nobody"] = Viewer.of(nobody.user)

    unit, case = Unit.objects.get(code="A"), Procedure.objects.get(record_id="S1-2023-01-01-00200")
    signing.sign(people["lead"], unit_id=unit.pk, quarter=signing.Quarter(2023 * 4), run_id=live_edition().run.pk)
    query = queries.raise_query(people["surgeon"], procedure_id=case.pk, topic="outcome", text=TYPED)
    rows = operations(12, deaths=[1])
    rows[2]["operative_mortality"], rows[3]["surgeon"], rows[4]["record_id"] = TYPED, "", TYPED
    waiting = send(people["manager"], as_csv(rows).encode(), name=TYPED, data_date=date(2026, 12, 31))
    mapping = UnitMapping.objects.update_or_create({"answers": {"headings": {TYPED: "age"}}}, unit=unit, layout="plain")
    token_header(people["lead"])
    ids = {
        "unit": unit.pk,
        "surgeon": surgeon("S1").pk,
        "case": case.pk,
        "review": Review.objects.get(surgeon=surgeon("S1")).pk,
        "query": query.pk,
        "waiting": waiting.pk,
        "accepted": Harvest.objects.filter(state="accepted").earliest("pk").pk,
        "mapping": mapping[0].pk,
        "table": CalibrationTable.objects.get().pk,
        "version": ModelVersion.objects.filter(model="sts").latest("pk").pk,
        "run": live_edition().run.pk,
        "person": people["lead"].user.pk,
        "token": Token.objects.get().token_key,
        "job": Job.objects.create(kind="plan_run", state="failed", last_attempt=3, reason=TYPED).pk,
    }
    return SimpleNamespace(people=people, ids=ids)


def route_names(patterns=None):
    for pattern in get_resolver().url_patterns if patterns is None else patterns:
        yield from route_names(pattern.url_patterns) if isinstance(pattern, URLResolver) else [pattern.name]


ADMIN = {"admin"}
ADMINS = {"admin", "unit admin"}
MANAGER = {"manager"}
MANAGERS = {"manager", "other manager"}
LEAD = {"lead", "national lead"}
LEADS = LEAD | {"other lead"}
SURGEONS = {"surgeon", "colleague", "other surgeon"}
# For unit A, and for its surgeon S1.
CASES = LEAD | MANAGER
TOTALS = CASES | ADMINS
GUARDED = TOTALS | {"surgeon", "colleague"}
OWN = LEAD | {"surgeon"}
OVERSEERS = LEADS | MANAGERS
STAFF = OVERSEERS | ADMINS | SURGEONS
SIGNED_IN = STAFF | {"nobody"}
ANYONE = SIGNED_IN | {"anonymous"}

FIT = "?model=own&method=odds"
ABOUT_A_PROVIDER = {
    "": GUARDED,
    "cases/": CASES,
    "comparison/": GUARDED,
    "model/": TOTALS,
    "changes/": TOTALS,
    "changes/expected.svg": TOTALS,
    "charts/cusum.svg": GUARDED,
    "charts/madcap.csv": GUARDED,
    "charts/monitoring.png": CASES,
    "points/": CASES,
    "results.csv": GUARDED,
    "cases.xlsx": CASES,
    "report.pdf": GUARDED,
}
# Who is let in at each address. Everyone else must be told that it is not found, or be asked to sign in.
ROUTES = {
    **{"/units/{unit}/" + path: who for path, who in ABOUT_A_PROVIDER.items()},
    **{"/units/{unit}/surgeons/{surgeon}/" + path: OWN for path in ABOUT_A_PROVIDER},
    **{"/surgeons/{surgeon}/" + path: {"surgeon", "national lead"} for path in ABOUT_A_PROVIDER},
    **{"/registry/" + path: who & {"admin", "national lead"} for path, who in ABOUT_A_PROVIDER.items()},
    "/": SIGNED_IN,
    "/my-audit/": SURGEONS,
    "/model-health/": OVERSEERS | ADMINS,
    "/units/": STAFF,
    "/units/results.csv": STAFF,
    "POST /units/{unit}/sharing/": LEAD,
    "/surgeons/": LEADS,
    "/surgeons/results.csv": LEADS | SURGEONS,
    "/dictionary.csv": SIGNED_IN,
    "/runs/": STAFF,
    "/runs/pending/": SIGNED_IN,
    "/runs/{run}/": STAFF,
    "/harvests/": OVERSEERS,
    "POST /harvests/": MANAGERS,
    "/harvests/dictionary/": OVERSEERS,
    "/harvests/blanks/harvest-template.csv": OVERSEERS,
    "/harvests/mappings/": OVERSEERS,
    "POST /harvests/mappings/{mapping}/forget/": MANAGER,
    "/harvests/{accepted}/": CASES,
    **{"/harvests/{waiting}/" + path: CASES for path in ("", "progress/", "findings/unknown_code/", "changes/")},
    **{"/harvests/{waiting}/" + path: MANAGER for path in ("findings.xlsx", "columns/")},
    **{
        "POST /harvests/{waiting}/" + path: MANAGER
        for path in ("columns/", "answer/", "warnings/", "correct/", "accept/", "abandon/", "withdraw/")
    },
    "/cases/": OVERSEERS | SURGEONS,
    "/cases/{case}/": CASES | {"surgeon"},
    "/cases/{case}/erase/": MANAGER,
    "/cases/{case}/query/": {"surgeon"},
    "/completeness/": OVERSEERS,
    "/completeness/{unit}/": CASES,
    "/completeness/{unit}/unknown/": CASES,
    "/completeness/follow-up/": OVERSEERS,
    "/completeness/follow-up.csv?unit={unit}": CASES,
    "/reviews/": LEADS | SURGEONS,
    "/reviews/good-runs/": LEADS | SURGEONS,
    "/reviews/{review}/": OWN,
    "/queries/": MANAGERS | SURGEONS,
    "/queries/missing/": SURGEONS,
    "/queries/{query}/": MANAGER | {"surgeon"},
    "/sign-off/": OVERSEERS,
    "/sign-off/{unit}/": CASES,
    "/sign-off/{unit}/2023-Q1/": CASES,
    "POST /sign-off/{unit}/2023-Q2/ run={run}": LEAD,
    "POST /notices/dismiss/": SIGNED_IN,
    "/calibration/": STAFF,
    "/calibration/history/": STAFF,
    "/calibration/history/chart.svg": STAFF,
    "/calibration/tables/": STAFF,
    "/calibration/tables/{table}/": STAFF,
    "/calibration/tables/{table}/factors.csv": STAFF,
    "/calibration/tables/{table}/withdraw/": ADMIN,
    "/calibration/tables/new/": ADMIN,
    "/calibration/tables/new/?way=type": ADMIN,
    "/calibration/versions/": STAFF,
    "POST /calibration/versions/new/": ADMIN,
    "/calibration/versions/{version}/": ADMIN,
    "/calibration/fit/" + FIT: ADMIN,
    "/calibration/fit/madcap.svg" + FIT: ADMIN,
    "/calculator/": STAFF,
    "/people/": ADMINS,
    "/people/invite/": ADMINS,
    "/people/roles/": SIGNED_IN,
    "/people/{person}/": ADMINS,
    "POST /people/{person}/change/ action=invite": ADMINS,
    "/settings/": ADMIN,
    "/settings/units/": ADMIN,
    "/settings/units/{unit}/": ADMIN,
    "/trail/": ADMIN,
    "/trail/export/": ADMIN,
    "/surgeon-codes/": ADMINS | MANAGERS,
    "POST /surgeon-codes/confirm/ code={surgeon}": ADMINS | MANAGER,
    "/surgeon-codes/{surgeon}/": ADMINS | MANAGER,
    "POST /surgeon-codes/{surgeon}/change/ action=rename": ADMINS | MANAGER,
    "/status/": ADMIN,
    "POST /status/jobs/{job}/retry/": ADMIN,
    "/healthz": ANYONE,
    "/readyz": ANYONE,
    "/demo/harvest.dat": set(),
    "/demo/factors.csv": set(),
    "/account/": SIGNED_IN,
    "/account/tokens/new/": SIGNED_IN,
    "POST /account/tokens/revoke/ token={token}": {"lead"},
    "/welcome/?key=wrong": ANYONE,
    "/accounts/login/": ANYONE,
    "/accounts/password/reset/": ANYONE,
    **{
        f"/accounts/{path}/": SIGNED_IN
        for path in ("logout", "reauthenticate", "password/change", "2fa", "2fa/reauthenticate", "2fa/activate")
    },
    **{f"/accounts/2fa/{path}/": SIGNED_IN for path in ("replace", "codes/new")},
    "/accounts/2fa/authenticate/": SIGNED_IN,
    # Nobody here has recovery codes.
    "/accounts/2fa/codes/": set(),
    "/api/v1/schema/": ANYONE,
    "/api/v1/results/": STAFF,
    "/api/v1/results/?unit=A": GUARDED,
    "/api/v1/results/?unit=A&category=cabg": TOTALS,
    "/api/v1/results/?level=registry": {"admin", "national lead"},
    "/api/v1/results/?unit=A&surgeon=S1": OWN,
    "/api/v1/explain/?unit=A&surgeon=S1&from_run={run}&to_run={run}": OWN,
    "/api/v1/cases/?unit=A&surgeon=S1": OWN,
    "/api/v1/cases/?unit=B": {"other lead", "other manager", "other surgeon", "national lead"},
    "/api/v1/runs/": STAFF,
    "/api/v1/runs/{run}/": STAFF,
    "/api/v1/harvests/": OVERSEERS,
    "POST /api/v1/harvests/": MANAGERS,
    "/api/v1/harvests/{waiting}/": CASES,
    "/api/v1/harvests/{waiting}/findings/": CASES,
    **{"POST /api/v1/harvests/{waiting}/" + path: MANAGER for path in ("answer/", "accept/", "abandon/")},
    "POST /api/v1/harvests/{accepted}/withdraw/ reason=Wrong": MANAGER,
    "/api/v1/tables/": STAFF,
    "POST /api/v1/tables/": ADMIN,
    "/api/v1/tables/{table}/": STAFF,
    "POST /api/v1/tables/{table}/withdraw/": ADMIN,
    "/api/v1/factors/": STAFF,
    "/api/v1/model-versions/": STAFF,
}
