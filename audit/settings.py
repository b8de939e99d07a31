"""Settings. With no environment at all they give the embedded set-up; docs/operations.md lists the variables."""

import secrets
from pathlib import Path
from typing import Any

import environ
from platformdirs import user_data_path

env = environ.Env()
PACKAGE = Path(__file__).resolve().parent

# The demo has a folder of its own, and never touches a configured database or broker.
DEMO = env.bool("CARDIAC_AUDIT_DEMO", default=False)
HOME = Path(env.str("CARDIAC_AUDIT_HOME", default="") or user_data_path("cardiac-audit")) / ("demo" if DEMO else "")
DATABASE_URL = "" if DEMO else env.str("DATABASE_URL", default="")
REDIS_URL = "" if DEMO else env.str("REDIS_URL", default="")
HOME.mkdir(mode=0o700, parents=True, exist_ok=True)


def _stored_secret() -> str:
    path = HOME / "secret.key"
    if not path.exists():
        path.touch(mode=0o600)
        path.write_text(secrets.token_urlsafe(48))
    return path.read_text()


SECRET_KEY = env.str("SECRET_KEY", default="") or _stored_secret()
DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]

DATABASES: dict[str, dict[str, Any]] = {
    "default": env.db_url_config(DATABASE_URL)
    if DATABASE_URL
    else {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": HOME / "audit.sqlite3",
        "OPTIONS": {
            "transaction_mode": "IMMEDIATE",
            "timeout": 120,
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA secure_delete=ON; PRAGMA cache_size=-65536",
        },
    }
}
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

INSTALLED_APPS = [
    "audit",
    "audit.runs",
    "audit.reviews",
    "registry.access",
    "registry.calibration",
    "registry.harvests",
    "registry.jobs",
    "registry.state",
    "registry.trail",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "allauth",
    "allauth.account",
    "knox",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "audit.web.requests.ViewerMiddleware",
]

ROOT_URLCONF = "audit.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # The wheel holds the templates inside the package; a checkout has them beside it.
        "DIRS": [PACKAGE / "templates", PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.messages.context_processors.messages",
                "audit.web.navigation.frame",
            ],
            "builtins": ["audit.web.formats"],
        },
    }
]
FORM_RENDERER = "audit.web.forms.Renderer"
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

USE_I18N = False
USE_TZ = True
TIME_ZONE = env.str("TIME_ZONE", default="UTC")

AUTH_USER_MODEL = "access.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.Argon2PasswordHasher"]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "home"
ACCOUNT_LOGIN_METHODS = {"email"}
ACCOUNT_SIGNUP_FIELDS = ["email*", "password1*"]
ACCOUNT_USER_MODEL_USERNAME_FIELD = None
ACCOUNT_EMAIL_VERIFICATION = "none"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["knox.auth.TokenAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "audit.api.base.answer_refusals",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "cardiac-audit",
    "VERSION": "1",
    "COMPONENT_SPLIT_REQUEST": True,
    "SERVE_INCLUDE_SCHEMA": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
}

JOB_HANDLERS = {
    "check_harvest": "registry.harvests.checking.check",
    "plan_run": "audit.runs.pipeline.plan",
    "compute_units": "audit.runs.pipeline.compute_units",
    "finish_run": "audit.runs.pipeline.finish",
    "follow_run": "audit.reviews.following.follow_run",
    "send_notices": "audit.reviews.notices.send",
}
JOB_LEASE_SECONDS = env.float("JOB_LEASE_SECONDS", default=30)
JOB_ATTEMPTS = 3
# The function that tells a worker about a job. `serve` sets it for its own worker; a command does its jobs itself.
JOB_SENDER = "audit.celery.send" if REDIS_URL else ""
