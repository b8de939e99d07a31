from django.urls import path

from audit.web.calibration import calculator, entry, factors, fitting, tables, versions

urlpatterns = [
    path("calibration/", factors.factors, name="factors"),
    path("calibration/history/", factors.history, name="factor_history"),
    path("calibration/history/chart.<slug:format>", factors.history_chart, name="factor_history_chart"),
    path("calibration/tables/", tables.tables, name="tables"),
    path("calibration/tables/new/", entry.new_table, name="new_table"),
    path("calibration/tables/<int:table_id>/", tables.table, name="table"),
    path("calibration/tables/<int:table_id>/factors.<slug:format>", tables.table_file, name="table_file"),
    path("calibration/tables/<int:table_id>/withdraw/", tables.withdraw, name="withdraw_table"),
    path("calibration/versions/", versions.versions, name="model_versions"),
    path("calibration/versions/new/", versions.add, name="new_model_version"),
    path("calibration/versions/<int:version_id>/", versions.change, name="model_version"),
    path("calibration/fit/", fitting.local_fit, name="local_fit"),
    path("calibration/fit/<slug:name>.<slug:format>", fitting.chart, name="local_fit_chart"),
    path("calculator/", calculator.calculator, name="calculator"),
]
