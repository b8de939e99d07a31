"""The pages about one provider."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from analytics.madcap import describe, shape_test
from audit.reports.figures import funnel
from audit.runs import breakdowns, names, sentences
from audit.runs.case_list import SUBSETS, case_list
from audit.runs.comparison import compare_with_peers, has_surgeons_to_compare
from audit.runs.documents import expected_by_chance
from audit.runs.periods import Period, quarter_of
from audit.runs.reading import Reading, log_reading
from audit.runs.scope import Depth, withheld_quarters
from audit.runs.selection import Level, Provider
from audit.web.requests import Request
from audit.web.results.lists import no_results, table_of
from audit.web.results.pictures import picture_of, remembered
from audit.web.results.providers import Page, opened
from registry.access.models import Unit
from registry.access.units import set_open_sharing
from registry.access.viewer import Permission
from registry.refusals import NotFound

CASES_PER_PAGE = 50


def audit(request: Request, provider: Provider) -> HttpResponse:
    page = Page.of(request)
    if page is None:
        if provider != Provider():
            raise NotFound
        request.viewer.require(Permission.SEE_UNIT_RESULTS)
        return no_results(request, "Whole registry")
    reading = page.read(provider)
    if reading.withheld:
        return _withheld(page, reading)
    result, flip = reading.result, request.GET.get("view") == "vlad"
    context = page.frame(reading) | {
        "s": summary(page, reading),
        "tables": page.edition.table_names([result]),
        "flip": flip,
        "cusum": picture_of(page, reading, "vlad" if flip else "cusum"),
        "madcap": picture_of(page, reading, "madcap", "half"),
        "madcap_difference": picture_of(page, reading, "madcap-difference", "half"),
        "over_time": _linked(page, reading, "audit", _over_time(reading)[::-1]),
        "related": _related(page, reading),
    }
    if reading.depth >= Depth.SERIES:
        context |= {"monitoring": picture_of(page, reading, "monitoring"), "signals": _signals(page, reading)}
    if reading.depth >= Depth.TOTALS:
        context["signal_sentence"] = sentences.signals(result, page.edition.run.run_length)
    if provider.level == Level.UNIT and request.viewer.may(Permission.REVIEW, provider.unit):
        context["unit"] = Unit.objects.get(pk=provider.unit)
    return render(request, "results/audit.html", context)


def summary(page: Page, reading: Reading) -> dict[str, Any]:
    """For results/headline.html and results/glance.html: the headline, and every end point at a glance."""
    result, provider = reading.result, reading.provider
    return {
        "result": result,
        "headline": sentences.headline(result),
        "cautions": sentences.cautions(result),
        "left_out": sentences.left_out(result),
        "expected": sentences.expected(result["expected"]),
        **{f"{name}_rate": result[name] / max(result["cases"], 1) for name in ("observed", "expected")},
        "tail": min(result["p_high"], result["p_low"]) if result["power"] is not None else None,
        "cases_url": page.pinned("cases", provider) if reading.depth == Depth.CASES else None,
        "glance": [
            (code, found, page.url("audit", provider, endpoint=code))
            for code, found in reading.all_end_points().items()
        ],
    }


def cases(request: Request, provider: Provider) -> HttpResponse:
    page, reading = opened(request, provider)
    found = case_list(reading, request.GET)
    shown = Paginator(found, CASES_PER_PAGE).get_page(request.GET.get("page"))
    log_reading(reading, "cases.viewed")
    context: dict[str, Any] = {
        "cases": found,
        "page": shown,
        "subsets": SUBSETS,
        "tables": page.edition.table_names([reading.result]),
    }
    context["subset"] = {name: request.GET.get(name, "") for name in ("show", "order", "first", "last")}
    context["download"] = page.stated(run=page.edition.run.pk, **context["subset"])
    return render(request, "results/cases.html", page.frame(reading) | context)


def comparison(request: Request, provider: Provider) -> HttpResponse:
    page, reading = opened(request, provider)
    if reading.withheld:
        return _withheld(page, reading)
    surgeons, widen = request.GET.get("of") == "surgeons", bool(request.GET.get("widen"))
    found = compare_with_peers(reading, surgeons=surgeons, shrink=True)
    points = found.points
    name = "surgeon-" * surgeons + "funnel" + "-widened" * widen
    context = {
        "funnel": picture_of(page, reading, name, make=lambda: funnel(found, widen=widen)),
        "noun": "unit" if found.level == Level.UNIT else "surgeon",
        "points": len(points),
        "anonymous": len(found.anonymous),
        "adverse": sum((point["flag"] or "").endswith("worse") for point in points),
        "by_chance": expected_by_chance(points),
        "dispersion": found.dispersion if page.selection.benchmark != "raw" else None,
        "surgeons": surgeons,
        "widen": widen,
        "sees_everyone": found.level == Level.POST or len(found.named) == len(page.edition.providers(found.level)),
        "can_switch": has_surgeons_to_compare(reading),
        "tables": page.edition.table_names(found.named_results),
    }
    table = table_of(page, found.named, found.named_results)
    return render(request, "results/comparison.html", page.frame(reading) | context | table)


def model(request: Request, provider: Provider) -> HttpResponse:
    page, reading = opened(request, provider)
    reading.require(Depth.TOTALS)

    def measure() -> dict[str, Any]:
        shape = shape_test(reading.madcap)
        return {
            "verdict": describe(reading.bands, shape),
            "shape": shape,
            "bands": reading.bands,
            "fit": reading.fit,
            "years": _figures(breakdowns.over_time(reading, yearly=True)),
            "categories": _figures(breakdowns.by_category(reading)),
            "rivals": [(r.model, r.benchmark, r.ratio, r.fit) for r in breakdowns.rivals(reading)],
        }

    context = remembered(reading, "model health", measure)
    context |= {name: _linked(page, reading, "model", context[name]) for name in ("years", "categories")}
    pictures = {"madcap": "half", "madcap-difference": "half", "trend": "wide", "case-mix": "wide"}
    for name, size in (pictures | ({"models": "wide"} if context["rivals"] else {})).items():
        context[name.replace("-", "_")] = picture_of(page, reading, name, size)
    context["current_link"] = reverse("model_health")
    context["tables"] = page.edition.table_names([reading.result])
    context["cases_url"] = page.pinned("cases", provider, show="analysed", order="risk")
    return render(request, "results/model.html", page.frame(reading) | context)


@require_POST
def sharing(request: Request, unit: int) -> HttpResponse:
    found, on = Unit.objects.filter(pk=unit).first(), request.POST.get("open") == "1"
    if found is None:
        raise NotFound
    set_open_sharing(viewer=request.viewer, unit=found, on=on)
    messages.success(request, f"Open sharing is {'on' if on else 'off'} for {found}.")
    return redirect("audit", Provider(unit))


def _over_time(reading: Reading) -> list[dict[str, Any]]:
    return remembered(reading, "over time", lambda: _figures(breakdowns.over_time(reading)))


def _figures(slices: list[breakdowns.Slice]) -> list[dict[str, Any]]:
    return [{name: value for name, value in vars(found).items() if name != "rows"} for found in slices]


def _linked(page: Page, reading: Reading, to: str, slices: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [
        found | {"url": page.url(to, reading.provider, period=found["period"], category=found["category"])}
        for found in slices
    ]


def _signals(page: Page, reading: Reading) -> list[dict[str, Any]]:
    """The latest signals, each with a link to the cases of its climb."""
    if reading.depth < Depth.CASES:
        return []
    signals = reading.result["signals"][:-9:-1]
    records = names.records(signal["procedure"] for signal in signals)
    return [
        signal
        | {"record_id": records[signal["procedure"]][1]}
        | {
            "url": page.pinned(
                "cases", reading.provider, show="analysed", period=Period(signal["start_date"], signal["date"])
            )
        }
        for signal in signals
    ]


def _related(page: Page, reading: Reading) -> list[tuple[str, str]]:
    """A surgeon's work at each of several units, and the unit's own page."""
    provider = reading.provider
    if not provider.surgeon or provider.unit:
        return []
    units = Unit.objects.filter(pk__in=page.edition.units_of(provider))
    posts = [(f"Only at {unit}", page.url("audit", Provider(unit.pk, provider.surgeon))) for unit in units]
    return posts * (len(posts) > 1) + [(str(unit), reverse("audit", args=[Provider(unit.pk)])) for unit in units]


def _withheld(page: Page, reading: Reading) -> HttpResponse:
    run = page.edition.run
    assert run.first_date and run.last_date
    closed = withheld_quarters(reading.viewer, page.edition, reading.provider, page.selection)
    quarters = [q for q in range(quarter_of(run.last_date), quarter_of(run.first_date) - 1, -1) if q not in closed]
    others = [
        (period, page.url("audit", reading.provider, period=period)) for period in map(Period.of_quarters, quarters)
    ]
    return render(page.request, "results/withheld.html", page.frame(reading) | {"others": others[:12]})
