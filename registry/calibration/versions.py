"""Changing the dates of model versions, which decide the factors that a case can take."""

from datetime import date

from registry.access.viewer import Permission, Viewer
from registry.calibration.models import ModelVersion
from registry.files.tables import normalise
from registry.refusals import NotFound, Refusal
from registry.state.changes import locked, record_change
from registry.vocabulary import MODELS

LONGEST_NAME = 60
YEARS = range(1980, 2100)


def add_version(*, viewer: Viewer, model: str, name: str, starts: date, confirmed: bool) -> ModelVersion:
    viewer.require(Permission.ADMINISTER)
    if model not in MODELS:
        raise Refusal(f"“{model}” is not a known model. Use one of {', '.join(MODELS)}.")
    with locked():
        return _save(viewer, ModelVersion(model=model, starts=starts, confirmed=confirmed), name)


def change_version(*, viewer: Viewer, version_id: int, name: str, starts: date | None, confirmed: bool) -> ModelVersion:
    """A model's first version has no start, and the others keep their order."""
    viewer.require(Permission.ADMINISTER)
    with locked():
        version = get_version(version_id)
        if (version.name, version.starts, version.confirmed) == (name, starts, confirmed):
            return version
        if version.starts is None and starts:
            raise Refusal(f"{version} is the model's first version, so it has no start date.")
        if version.starts:
            if not starts:
                raise Refusal(f"Give the date from which {version} applies.")
            others = ModelVersion.objects.filter(model=version.model).exclude(pk=version.pk)
            if passed := others.filter(starts__range=sorted((version.starts, starts))).first():
                side = "after" if passed.starts and passed.starts < version.starts else "before"
                raise Refusal(f"{version} must start {side} {passed}, which starts on {passed.starts}.")
        version.starts, version.confirmed = starts, confirmed
        return _save(viewer, version, name)


def remove_version(*, viewer: Viewer, version_id: int) -> None:
    """Undo a version that was added by mistake. Earlier runs keep their own copy of it."""
    viewer.require(Permission.ADMINISTER)
    with locked():
        version = get_version(version_id)
        if not is_removable(version):
            raise Refusal(f"{version} cannot be removed: it is its model's first version, or a table names it.")
        record_change(viewer, "model_version.changed", version, model=version.model, removed=True)
        version.delete()


def get_version(version_id: int) -> ModelVersion:
    if not (version := ModelVersion.objects.filter(pk=version_id).first()):
        raise NotFound
    return version


def is_removable(version: ModelVersion) -> bool:
    return bool(version.starts) and not version.factors.exists()


def _save(viewer: Viewer, version: ModelVersion, name: str) -> ModelVersion:
    version.name = " ".join(name.split())
    # A name goes into tables that people open in spreadsheets, and must come back from them unchanged.
    if not (version.name[:1].isalnum() and version.name.isprintable() and len(version.name) <= LONGEST_NAME):
        raise Refusal(f"Give a name of up to {LONGEST_NAME} characters that starts with a letter or digit.")
    if version.starts and version.starts.year not in YEARS:
        raise Refusal(f"{version.starts} is not between {YEARS[0]} and {YEARS[-1]}. Check the year.")
    for other in ModelVersion.objects.exclude(pk=version.pk):
        if normalise(other.name) == normalise(version.name):
            raise Refusal(f"There is already a version called {other}. Choose another name.")
        if (other.model, other.starts) == (version.model, version.starts):
            raise Refusal(f"{other} already starts on {other.starts}. Choose another date.")
    version.save()
    starts = version.starts and version.starts.isoformat()
    record_change(
        viewer, "model_version.changed", version, model=version.model, starts=starts, confirmed=version.confirmed
    )
    return version
