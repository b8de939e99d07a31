from django.urls import path

from audit.web.administration import people, settings, surgeon_codes, trail

urlpatterns = [
    path("people/", people.listing, name="people"),
    path("people/invite/", people.invite, name="invite"),
    path("people/roles/", people.roles, name="roles"),
    path("people/<int:pk>/", people.person, name="person"),
    path("people/<int:pk>/change/", people.change, name="change_person"),
    path("settings/", settings.edit, name="settings"),
    path("settings/units/", settings.unit_list, name="unit_settings"),
    path("settings/units/<int:pk>/", settings.rename_unit, name="rename_unit"),
    path("trail/", trail.listing, name="trail"),
    path("trail/export/", trail.export, name="export_trail"),
    path("surgeon-codes/", surgeon_codes.queue, name="surgeon_codes"),
    path("surgeon-codes/confirm/", surgeon_codes.confirm, name="confirm_surgeon_codes"),
    path("surgeon-codes/<int:pk>/", surgeon_codes.code, name="surgeon_code"),
    path("surgeon-codes/<int:pk>/change/", surgeon_codes.change, name="change_surgeon_code"),
]
