"""How every form is drawn, and how a service's refusal reaches it."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.forms.renderers import TemplatesSetting

from registry.refusals import NotFound, Refusal


class Renderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"


class DateInput(forms.DateInput):
    input_type = "date"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%d")


@contextmanager
def refusals_on(form: forms.BaseForm) -> Iterator[None]:
    """Show a refusal above the form, which keeps what the user typed."""
    try:
        yield
    except NotFound:
        raise
    except Refusal as refusal:
        form.add_error(None, str(refusal))
