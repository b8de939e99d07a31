"""How every form is drawn, and how a service's refusal reaches it."""

from contextlib import AbstractContextManager
from functools import partial

from django import forms
from django.forms.renderers import TemplatesSetting

from registry.refusals import refusals_to


class Renderer(TemplatesSetting):
    form_template_name = "parts/form.html"
    field_template_name = "parts/field.html"


class DateInput(forms.DateInput):
    input_type = "date"

    def __init__(self) -> None:
        super().__init__(format="%Y-%m-%d")


def refusals_on(form: forms.BaseForm) -> AbstractContextManager[None]:
    """Show a refusal above the form, which keeps what the user typed."""
    return refusals_to(partial(form.add_error, None))
