from django.urls import URLPattern, URLResolver, include, path
from drf_spectacular.views import SpectacularAPIView

api: list[URLPattern | URLResolver] = [
    path("", include("audit.api.harvests")),
    path("", include("audit.api.results")),
    path("", include("audit.api.tables")),
    path("schema/", SpectacularAPIView.as_view(), name="api_schema"),
]

urlpatterns = [
    path("", include("audit.web.results.urls")),
    path("", include("audit.web.accounts.urls")),
    path("", include("audit.web.administration.urls")),
    path("", include("audit.web.calibration.urls")),
    path("", include("audit.web.harvests.urls")),
    path("", include("audit.web.operations.urls")),
    path("", include("audit.web.reviews.urls")),
    path("", include("audit.demo.urls")),
    path("api/v1/", include(api)),
]
