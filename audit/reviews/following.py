"""After a run goes live: open, join, withdraw and reinstate reviews, and tell those whose results changed."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, timedelta

from django.utils import timezone

from audit.reviews import notices, owners, queries
from audit.reviews.directory import Directory
from audit.reviews.matching import ALARM, File, still_alarming
from audit.reviews.models import Entry, Evidence, Followed, Notice, Review, SignedQuarter
from audit.reviews.triggers import FOLLOW_UP, YEAR, Scan, Trigger
from audit.runs.edition import live_edition
from audit.runs.models import Run, RunUnit
from audit.runs.selection import Level, Provider
from registry.access.models import Role
from registry.access.viewer import Viewer
from registry.jobs import queue
from registry.jobs.queue import Lease
from registry.state.changes import locked
from registry.state.models import Change, Registry
from registry.trail import log
from registry.vocabulary import END_POINTS


def follow_run(lease: Lease) -> None:
    """Catch up with whichever run is live, so that a late or doubled job finds nothing to do."""
    with lease.publishing(), locked() as registry:
        edition, followed = live_edition(), Followed.objects.first()
        if edition is None or (followed and followed.run_id == edition.run.pk):
            return
        run, endpoints = edition.run, watched_endpoints(edition.run, registry)
        before = {part.unit_id: part for part in RunUnit.objects.filter(run=followed.run_id)} if followed else {}
        was = {unit: (part.cases_id, part.results_id) for unit, part in before.items()}
        now = {unit: (part.cases, part.results) for unit, part in edition.parts.items()}
        changed = {unit for unit, _ in was.items() ^ now.items()}
        # The results of a surgeon who has lost all units but one have moved into that unit's, which has not changed.
        theirs = (edition.units_by_surgeon.get(s, []) for unit in changed & set(was) for s in before[unit].surgeons)
        touched = changed | {units[0] for units in theirs if len(units) == 1}
        scan = Scan(edition, touched if followed and followed.endpoints == endpoints else {*was, *now})
        directory, fingerprints = Directory(), followed.fingerprints if followed else {}
        if scan.units:
            Reconciliation(scan, endpoints, before, registry).store(directory)
            fingerprints = _announce_results(scan, fingerprints, directory)
        if followed and Change.objects.filter(action="patient.erased", version__gt=followed.run.version).exists():
            queries.forget_erased()
        if SignedQuarter.objects.filter(unit__in=changed).exists():
            queue.enqueue("check_sign_offs", run.pk)
        Followed(pk=1, run=run, endpoints=endpoints, fingerprints=fingerprints).save()


def watched_endpoints(run: Run, registry: Registry) -> list[str]:
    return [code for code in END_POINTS if code == run.endpoint or code in registry.review_endpoints]


class Reconciliation:
    """Brings the reviews of the scanned providers into line with a run: in memory first, then in a few queries."""

    def __init__(self, scan: Scan, endpoints: Collection[str], before: dict[int, RunUnit], registry: Registry) -> None:
        self.scan, self.edition, self.endpoints, self.before = scan, scan.edition, endpoints, before
        self.due = timezone.localdate() + timedelta(days=registry.review_days)
        self.merged: dict[int, int] = dict(self.edition.run.surgeons)
        self.files = self._load()
        self.opened: list[Review] = []
        self.altered: list[Review] = []
        self.news: list[Review] = []
        self.evidence: list[Evidence] = []
        self.entries: list[Entry] = []

        triggers = defaultdict(list)
        for trigger in scan.triggers({*endpoints, *(endpoint for _, endpoint in self.files)}):
            if trigger.worse:
                triggers[trigger.provider, trigger.endpoint].append(trigger)
        # A surgeon who is left with one unit is stored as that post.
        for provider, endpoint in self.files:
            if provider.level == Level.SURGEON and len(units := self.edition.units_of(provider)) == 1:
                triggers[provider, endpoint] = triggers[Provider(units[0], provider.surgeon), endpoint]
        subjects = sorted(subject for subject in {*triggers, *self.files} if self._is_scanned(subject[0]))
        # Reviews at a unit come first, as one of them makes a review across units needless.
        for across_units in (False, True):
            self._follow({s: triggers[s] for s in subjects if (s[0].level == Level.SURGEON) == across_units})

    def _load(self) -> dict[tuple[Provider, str], list[File]]:
        evidence, files = defaultdict(list), defaultdict(list)
        for found in Evidence.objects.all():
            evidence[found.review_id].append(found)
        for review in Review.objects.order_by("pk"):
            unit, code = review.provider
            provider = Provider(unit, self.merged.get(code) or code)
            files[provider, review.endpoint].append(File(review, provider, evidence[review.pk]))
        return files

    def _is_scanned(self, provider: Provider) -> bool:
        if provider.unit:
            return provider.unit in self.scan.units
        units = self.edition.units_of(provider)
        return len(units) != 1 or units[0] in self.scan.units

    def _follow(self, subjects: dict[tuple[Provider, str], list[Trigger]]) -> None:
        holding = {file for subject, triggers in subjects.items() for file in self._place(*subject, triggers)}
        files = [file for subject in subjects for file in self.files[subject]]
        doubted = [
            f for f in files if f not in holding and not f.review.backdated and self.edition.units_of(f.provider)
        ]
        holding |= still_alarming(self.edition, doubted)
        for file in files:
            if file.review.withdrawn == (file in holding):
                self._turn(file)

    def _place(self, provider: Provider, endpoint: str, triggers: list[Trigger]) -> set[File]:
        """File each trigger, opening at most one review. Returns the reviews that a trigger upholds."""
        files, holding, new = self.files[provider, endpoint], set(), None
        # The latest signal leads a new review; an alarm leads only where no signal is recent.
        for trigger in sorted(triggers, key=lambda t: (self._is_recent(t), t.kind != ALARM, t.until), reverse=True):
            recent = self._is_recent(trigger)
            fits = {
                file: fit
                for file in files
                if (recent or not file.review.backdated)
                and not (trigger.advisory and file.review.withdrawn)
                and (fit := file.overlap(trigger)) is not None
            }
            if fits:
                holding |= set(fits)
                best = max(fits, key=fits.__getitem__)
                if not any(file.has(trigger) for file in fits) and not trigger.advisory:
                    self._join(best, trigger, is_news=recent and best is not new and best.is_news(trigger))
            elif (
                recent
                and not trigger.advisory
                and endpoint in self.endpoints
                and not self._is_covered(provider, trigger)
            ):
                if new:
                    self._join(new, trigger, is_news=False)
                else:
                    files.append(new := self._open(provider, trigger))
                    holding.add(new)
        return holding

    def _is_recent(self, trigger: Trigger) -> bool:
        return trigger.kind == ALARM or trigger.until >= self._horizon(trigger.provider)

    def _horizon(self, provider: Provider) -> date:
        """A unit that was up to date and then sends more than a year at once is watched from where it left off."""
        earlier = (self.before.get(unit) for unit in self.edition.units_of(provider))
        left_off = [
            min(p.last_date, p.data_date - FOLLOW_UP) for p in earlier if p and p.data_date - p.last_date <= YEAR
        ]
        return min([self.scan.horizon(provider), *left_off])

    def _is_covered(self, provider: Provider, trigger: Trigger) -> bool:
        """Whether a surgeon's trigger across units is already under review at one of them."""
        return provider.level == Level.SURGEON and any(
            not file.review.withdrawn and file.overlap(trigger) is not None
            for unit in self.edition.units_of(provider)
            for file in self.files.get((Provider(unit, provider.surgeon), trigger.endpoint), ())
        )

    def _open(self, provider: Provider, trigger: Trigger) -> File:
        review = Review(
            unit_id=provider.unit or None,
            surgeon_id=provider.surgeon or None,
            endpoint=trigger.endpoint,
            due=self.due,
            backdated=trigger.until < self.scan.data_date(provider) - YEAR,
        )
        self.opened.append(review)
        self._add(file := File(review, provider, []), trigger, Entry.Kind.OPENED)
        return file

    def _join(self, file: File, trigger: Trigger, *, is_news: bool) -> None:
        self._add(file, trigger, Entry.Kind.JOINED)
        if file.review.pk:
            self.altered.append(file.review)
        if is_news:
            self.news.append(file.review)

    def _add(self, file: File, trigger: Trigger, kind: Entry.Kind) -> None:
        review, run = file.review, self.edition.run
        stretch = {name: getattr(trigger, name) for name in ("since", "until", "first_procedure", "last_procedure")}
        found = Evidence(review=review, run=run, surgeon_id=file.provider.surgeon or None, kind=trigger.kind, **stretch)
        file.evidence.append(found)
        self.evidence.append(found)
        self.entries.append(Entry(review=review, kind=kind, run=run, evidence=found))
        # Where a unit has one surgeon, a review of the unit is a review of them.
        people = [file.provider.surgeon] if file.provider.surgeon else self.edition.parts[file.provider.unit].surgeons
        if len(people) == 1:
            aliases = (code for code, person in self.merged.items() if person == people[0])
            review.codes = sorted({*review.codes, *people, *aliases})

    def _turn(self, file: File) -> None:
        review = file.review
        review.withdrawn = not review.withdrawn
        if review.is_open:
            review.due = max(review.due, self.due)
        lapsed = (
            review.backdated
            and self.edition.units_of(file.provider)
            and all(found.until < self._horizon(file.provider) for found in file.evidence)
        )
        kind = Entry.Kind.REINSTATED if not review.withdrawn else Entry.Kind.LAPSED if lapsed else Entry.Kind.WITHDRAWN
        self.entries.append(Entry(review=review, kind=kind, run=self.edition.run))
        self.altered.append(review)
        if kind != Entry.Kind.LAPSED:
            self.news.append(review)

    def store(self, directory: Directory) -> None:
        every = [file.review for files in self.files.values() for file in files]
        assigned = owners.fill([review for review in every if review.is_open], directory)
        handed_over = [review for review in assigned if review.pk]
        Review.objects.bulk_update({*self.altered, *handed_over}, ["codes", "withdrawn", "due", "owner"])
        Review.objects.bulk_create(self.opened)
        Evidence.objects.bulk_create(self.evidence)
        Entry.objects.bulk_create([*self.entries, *map(owners.entry_for, assigned)])
        run = self.edition.run
        told = ((Notice.Kind.REVIEW_OPENED, self.opened), (Notice.Kind.REVIEW_UPDATED, set(self.news)))
        notices.post(
            [
                *(
                    notices.about(review, kind, user, f"run {run.pk}")
                    for kind, reviews in told
                    for review in reviews
                    for user in directory.followers(review)
                ),
                *owners.notices_for(handed_over, f"run {run.pk}"),
            ]
        )
        if self.entries:
            kinds = [entry.kind for entry in self.entries]
            log.record(Viewer.system(), "reviews.followed", run, **{str(k): kinds.count(k) for k in set(kinds)})


def _announce_results(scan: Scan, before: dict[str, int], directory: Directory) -> dict[str, int]:
    """Tell the surgeons, leads and data managers whose own totals changed. Returns every provider's fingerprint."""
    scanned = {key for key in before if (unit := Provider.of_key(int(key)).unit) in scan.units or not unit}
    now = {key: value for key, value in before.items() if key not in scanned} | scan.fingerprints()
    people: set[int] = set()
    for provider in {Provider.of_key(int(key)) for key, _ in before.items() ^ now.items()}:
        people |= directory.surgeons([provider.surgeon])
        for role in (Role.LEAD, Role.DATA_MANAGER):
            people |= directory.holders(role, provider.unit or None)
    notices.new_results(people, scan.edition.run)
    return now
