"""Providers in URLs, and what every page about one shares."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode

from django.urls import reverse

from audit.runs.edition import Edition, live_edition
from audit.runs.history import backlog
from audit.runs.models import Run
from audit.runs.periods import Period, quarter_of
from audit.runs.query import FIELDS, Query
from audit.runs.reading import Reading, read
from audit.runs.scope import Depth, depth_of
from audit.runs.selection import Provider, Selection
from audit.runs.sentences import BENCHMARK_NOTES
from audit.web.requests import Request
from registry.refusals import NotFound
from registry.vocabulary import BENCHMARKS, CATEGORIES, END_POINT_LABELS, MODELS

FILTERS = [name for name in FIELDS if name not in ("level", "unit", "surgeon")]
VIEW_OPTIONS = ("view", "of", "widen", "show", "order", "from_run", "to_run")


class ProviderConverter:
    regex = "registry|surgeons/[1-9][0-9]{0,8}|units/[1-9][0-9]{0,8}(?:/surgeons/[1-9][0-9]{0,8})?"

    def to_python(self, value: str) -> Provider:
        words = value.split("/")
        ids = dict(zip(words[::2], map(int, words[1::2]), strict=False))
        return Provider(ids.get("units", 0), ids.get("surgeons", 0))

    def to_url(self, value: Provider) -> str:
        named = zip(("units", "surgeons"), value, strict=True)
        return "/".join(f"{word}/{pk}" for word, pk in named if pk) or "registry"


@dataclass(frozen=True)
class Page:
    """A request's run and selection, and links that carry them on."""

    request: Request
    asked: dict[str, Any]
    query: Query
    edition: Edition

    @classmethod
    def of(cls, request: Request, **overrides: Any) -> "Page | None":
        """None until there are results."""
        return cls.showing(request, **{name: overrides.get(name) or request.GET.get(name) for name in FILTERS})

    @classmethod
    def showing(cls, request: Request, **stated: Any) -> "Page | None":
        """With these filters alone, whatever the address says."""
        asked = dict.fromkeys(FILTERS) | stated
        if asked["period"]:
            # The form sends its hidden dates too.
            asked |= {"from": None, "to": None}
        query = Query.of(asked, default_period="recent")
        edition = query.edition()
        return cls(request, asked, query, edition) if edition and edition.parts else None

    @cached_property
    def selection(self) -> Selection:
        return self.query.selection(self.edition)

    def read(self, provider: Provider) -> Reading:
        return read(self.request.viewer, self.edition, provider, self.selection)

    def stated(self, **changes: Any) -> str:
        """The filters as a query string. A `period` may be given as a Period."""
        values = self.asked | changes
        if isinstance(period := changes.get("period"), Period):
            name = period.name(self.edition.run.last_date)
            values |= {"period": name, "from": None if name else period.since, "to": None if name else period.until}
        return urlencode({name: value for name, value in values.items() if value})

    def url(self, name: str, *arguments: Any, **changes: Any) -> str:
        query = self.stated(**changes)
        return reverse(name, args=arguments) + (f"?{query}" if query else "")

    def pinned(self, name: str, *arguments: Any, **changes: Any) -> str:
        """For what belongs to this very page, such as its charts, which must not come from a newer run."""
        return self.url(name, *arguments, run=self.edition.run.pk, **changes)

    def carried(self, *names: str) -> list[tuple[str, str]]:
        """The parts of the query that a form which does not show them must pass on."""
        return [(name, value) for name in names if (value := self.request.GET.get(name))]

    def context(self, *, guarded: bool = False) -> dict[str, Any]:
        """For the filters, the notices above the results and the provenance beneath."""
        run, selection = self.edition.run, self.selection
        live, name, periods = live_edition() or self.edition, selection.period.name(run.last_date), _periods(run)
        return {
            "run": run,
            "selection": selection,
            "filters": self.stated(),
            "pinned": self.stated(run=run.pk),
            "stated": self.query.values,
            "filter_values": [(name, value) for name, value in self.asked.items() if value],
            "carried": self.carried("run", *VIEW_OPTIONS),
            "period_name": name,
            "custom_period": not any(name in options for options in periods.values()),
            "periods": periods,
            "choices": {"endpoint": END_POINT_LABELS, "category": CATEGORIES, "model": MODELS, "benchmark": BENCHMARKS},
            "guarded": guarded,
            "benchmark_note": BENCHMARK_NOTES.get(selection.benchmark),
            "live_url": None if live.run.pk == run.pk else f"{self.request.path}?{self.stated(run=None)}",
            "backlog": backlog(live.run),
        }

    def frame(self, reading: Reading) -> dict[str, Any]:
        """`context`, with the heading and tabs of a page about one provider."""
        provider, depth = reading.provider, reading.depth
        tabs = [
            ("Results", "audit", Depth.GUARDED),
            ("Cases", "cases", Depth.CASES),
            ("Comparison", "comparison", Depth.GUARDED),
            ("Model health", "model", Depth.TOTALS),
            ("What changed", "changes", Depth.TOTALS),
        ]
        above = [Provider()] * (provider != Provider()) + [Provider(provider.unit)] * all(provider)
        viewer = self.request.viewer
        return self.context(guarded=depth == Depth.GUARDED) | {
            "reading": reading,
            **({"current_link": reverse("my_audit")} if provider.surgeon in viewer.surgeon_ids else {}),
            "provider": provider,
            "sees_cases": depth == Depth.CASES,
            "tabs": [(text, reverse(name, args=[provider])) for text, name, needed in tabs if depth >= needed],
            "crumbs": [
                (self.read(other).subject, self.url("audit", other))
                for other in above
                if depth_of(viewer, self.edition, other, self.selection)
            ],
        }


def opened(request: Request, provider: Provider) -> tuple[Page, Reading]:
    page = Page.of(request)
    if page is None:
        raise NotFound
    return page, page.read(provider)


def _periods(run: Run) -> dict[str, dict[str, str]]:
    assert run.first_date and run.last_date
    quarters = range(quarter_of(run.last_date), quarter_of(run.first_date) - 1, -1)
    years = range(run.last_date.year, run.first_date.year - 1, -1)
    return {
        "Standard": {"recent": "Latest 12 quarters", "all": "All time"},
        "Years": {str(year): str(year) for year in years},
        "Quarters": {f"{q // 4}-Q{q % 4 + 1}": f"{q // 4} Q{q % 4 + 1}" for q in quarters},
    }
