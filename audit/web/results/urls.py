from django.urls import path, register_converter

from audit.runs.selection import Level
from audit.web.results import changes, exports, home, lists, pdfs, pictures, views
from audit.web.results.providers import ProviderConverter

register_converter(ProviderConverter, "provider")

urlpatterns = [
    path("", home.home, name="home"),
    path("my-audit/", lists.my_audit, name="my_audit"),
    path("model-health/", lists.model_health, name="model_health"),
    path("units/", lists.units, name="units"),
    path("units/results.<slug:format>", exports.listed, {"level": Level.UNIT}, name="units_export"),
    path("units/<int:unit>/sharing/", views.sharing, name="sharing"),
    path("surgeons/", lists.surgeons, name="surgeons"),
    path("surgeons/results.<slug:format>", exports.listed, {"level": Level.SURGEON}, name="surgeons_export"),
    path("dictionary.csv", exports.dictionary, name="export_dictionary"),
    path("runs/", changes.runs, name="runs"),
    path("runs/pending/", changes.backlog, name="backlog"),
    path("runs/<int:run_id>/", changes.run, name="run"),
    path("<provider:provider>/", views.audit, name="audit"),
    path("<provider:provider>/cases/", views.cases, name="cases"),
    path("<provider:provider>/comparison/", views.comparison, name="comparison"),
    path("<provider:provider>/model/", views.model, name="model"),
    path("<provider:provider>/changes/", changes.changes, name="changes"),
    path("<provider:provider>/changes/<slug:quantity>.<slug:format>", changes.waterfall_chart, name="waterfall"),
    path("<provider:provider>/charts/<slug:name>.<slug:format>", pictures.chart, name="chart"),
    path("<provider:provider>/points/", pictures.points, name="points"),
    path("<provider:provider>/results.<slug:format>", exports.results, name="results_export"),
    path("<provider:provider>/cases.<slug:format>", exports.cases, name="cases_export"),
    path("<provider:provider>/report.pdf", pdfs.report, name="pdf"),
]
