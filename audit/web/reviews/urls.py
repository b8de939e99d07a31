from django.urls import path

from audit.web.reviews import home, queries, reviews, sign_offs

urlpatterns = [
    path("reviews/", reviews.listing, name="reviews"),
    path("reviews/good-runs/", reviews.good_runs, name="good_runs"),
    path("reviews/<int:pk>/", reviews.review, name="review"),
    path("queries/", queries.listing, name="queries"),
    path("queries/missing/", queries.missing, name="query_missing"),
    path("queries/<int:pk>/", queries.query, name="query"),
    path("cases/<int:pk>/query/", queries.about_case, name="query_case"),
    path("sign-off/", sign_offs.listing, name="sign_offs"),
    path("sign-off/<int:pk>/", sign_offs.unit, name="unit_sign_offs"),
    path("sign-off/<int:pk>/<slug:name>/", sign_offs.quarter, name="sign_off"),
    path("notices/dismiss/", home.dismiss, name="dismiss_notices"),
]
