from django.urls import path

from audit.web.harvests import cases, columns, completeness, decisions, follow_up, preview, uploads

urlpatterns = [
    path("harvests/", uploads.harvests, name="harvests"),
    path("harvests/dictionary/", uploads.data_dictionary, name="harvest_dictionary"),
    path("harvests/blanks/<str:name>", uploads.blank, name="harvest_blank"),
    path("harvests/mappings/", columns.saved, name="mappings"),
    path("harvests/mappings/<int:pk>/forget/", columns.forget, name="forget_mapping"),
    path("harvests/<int:pk>/", preview.harvest, name="harvest"),
    path("harvests/<int:pk>/progress/", preview.progress, name="harvest_progress"),
    path("harvests/<int:pk>/findings.xlsx", preview.workbook, name="harvest_workbook"),
    path("harvests/<int:pk>/findings/<slug:rule>/", preview.findings, name="harvest_findings"),
    path("harvests/<int:pk>/changes/", preview.changes, name="harvest_changes"),
    path("harvests/<int:pk>/columns/", columns.match, name="harvest_columns"),
    path("harvests/<int:pk>/answer/", decisions.answer, name="answer_harvest"),
    path("harvests/<int:pk>/warnings/", decisions.accept_warnings, name="accept_warnings"),
    path("harvests/<int:pk>/correct/", decisions.correct, name="correct_harvest"),
    path("harvests/<int:pk>/accept/", decisions.accept, name="accept_harvest"),
    path("harvests/<int:pk>/abandon/", decisions.abandon, name="abandon_harvest"),
    path("harvests/<int:pk>/withdraw/", decisions.withdraw, name="withdraw_harvest"),
    path("cases/", cases.find, name="find_case"),
    path("cases/<int:pk>/", cases.case, name="case"),
    path("cases/<int:pk>/erase/", cases.erase, name="erase_patient"),
    path("completeness/", completeness.units, name="completeness"),
    path("completeness/<int:pk>/", completeness.unit, name="unit_completeness"),
    path("completeness/<int:pk>/unknown/", completeness.unknown, name="unknown_outcomes"),
    path("completeness/follow-up/", follow_up.worklist, name="follow_up"),
    path("completeness/follow-up.<slug:format>", follow_up.export, name="follow_up_export"),
]
