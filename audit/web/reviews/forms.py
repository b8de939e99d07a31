"""The forms of a review. Each is named by its `prefix`, and `act` gives its values to a service."""

from typing import Any

from django import forms

from audit.reviews import conducting
from audit.reviews.models import STEPS, Review
from audit.reviews.selectors import may_conduct
from audit.web.forms import DateInput
from registry.access.viewer import Viewer


def text_field(label: str, *, required: bool = True) -> forms.CharField:
    return forms.CharField(
        label=label,
        required=required,
        max_length=conducting.LONGEST_TEXT,
        widget=forms.Textarea({"rows": 3}),
        help_text="Name a case by its record id alone, and write nothing that identifies a patient.",
    )


class ReviewForm(forms.Form):
    prefix: str

    def __init__(self, review: Review, data: Any = None) -> None:
        super().__init__(data)
        self.review = review
        self.prepare()

    def prepare(self) -> None:
        """Fit the fields to the review."""

    def act(self, viewer: Viewer) -> None:
        getattr(conducting, self.prefix)(viewer, review_id=self.review.pk, **self.cleaned_data)


class FindingForm(ReviewForm):
    prefix = "record_finding"
    step = forms.ChoiceField(choices=STEPS, widget=forms.HiddenInput)
    text = text_field("Finding")

    def prepare(self) -> None:
        self.initial["step"] = self.review.step


class CloseForm(ReviewForm):
    prefix = "close"
    explained_by = forms.ChoiceField(required=False)
    text = text_field("Conclusion and actions")

    def prepare(self) -> None:
        choices = list(conducting.conclusions(self.review).items())
        self.fields["explained_by"] = forms.ChoiceField(required=False, choices=choices[::-1])


class ReopenForm(ReviewForm):
    prefix = "reopen"
    text = text_field("Why it is reopened")


class AssignForm(ReviewForm):
    prefix = "assign"
    owner = forms.ChoiceField()
    due = forms.DateField(widget=DateInput())

    def prepare(self) -> None:
        self.fields["owner"] = forms.ModelChoiceField(conducting.possible_owners(self.review), empty_label=None)
        self.initial = {"owner": self.review.owner_id, "due": self.review.due}


class CommentForm(ReviewForm):
    prefix = "comment"
    text = text_field("Add to the record")


FORMS = {form.prefix: form for form in (FindingForm, CloseForm, ReopenForm, AssignForm, CommentForm)}


def offered(viewer: Viewer, review: Review) -> dict[str, ReviewForm]:
    conducts = may_conduct(viewer, review)
    wanted: dict[type[ReviewForm], object] = {
        FindingForm: conducts and review.is_open and review.step,
        CloseForm: conducts and review.is_open and review.steps_done,
        ReopenForm: conducts and review.closed_at and not review.withdrawn,
        AssignForm: conducts and review.is_open,
        CommentForm: True,
    }
    return {form.prefix: form(review) for form, shown in wanted.items() if shown}
