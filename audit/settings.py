"""Settings. With no environment at all they give the embedded set-up; docs/operations.md lists the variables."""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

from audit import logs

env = environ.Env()
PACKAGE = Path(__file__).resolve().parent

DEMO = env.bool("CARDIAC_AUDIT_DEMO", default=False)
DEMO_PASSWORD = "synthetic-demo"


def _outside_demo(name: str) -> str:
    """The demo has a folder of its own, and never touches a configured database, broker, address or mail server."""
    return "" if DEMO else env.str(name, default="").strip()


HOME = Path(env.str("CARDIAC_AUDIT_HOME", default="") or user_data_path("cardiac-audit")) / ("demo" if DEMO else "")
DATABASE_URL = _outside_demo("DATABASE_URL")
REDIS_URL = _outside_demo("REDIS_URL")
HOME.mkdir(mode=0o700, parents=True, exist_ok=True)


def _stored_secret() -> str:
    path = HOME / "secret.key"
    if not path.exists():
        # A link appears whole and never replaces a file, so processes that start together agree on one secret.
        with TemporaryDirectory(dir=HOME) as folder, suppress(FileExistsError):
            draft = Path(folder, "secret")
            draft.touch(mode=0o600)
            with draft.open("w") as file:
                print(secrets.token_urlsafe(48), end="", file=file, flush=True)
                os.fsync(file.fileno())
            path.hardlink_to(draft)
    return path.read_text()


SECRET_KEY = env.str("SECRET_KEY", default="") or _stored_secret()
DEBUG = False
LOGGING = logs.LOGGING

# The address that people type. An https address means that a proxy in front of the server ends TLS.
PUBLIC_URL_GIVEN = bool(_outside_demo("PUBLIC_URL"))
PUBLIC_URL = _outside_demo("PUBLIC_URL").rstrip("/").lower() or "http://127.0.0.1:8000"
_public = urlsplit(PUBLIC_URL)
if (
    _public.scheme not in ("http", "https")
    or not _public.hostname
    or f"{_public.scheme}://{_public.netloc}" != PUBLIC_URL
):
    raise ImproperlyConfigured(
        f"PUBLIC_URL is '{PUBLIC_URL}'. Give one with no path, such as https://audit.example.org."
    )
_tls = _public.scheme == "https"
PUBLIC_URL = PUBLIC_URL.removesuffix(":443" if _tls else ":80")
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", _public.netloc.removesuffix(f":{_public.port}")]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL_GIVEN else []
TRUSTED_PROXIES = int(_outside_demo("TRUSTED_PROXIES") or _tls)
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _tls
if _tls:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = _public.netloc
    SECURE_REDIRECT_EXEMPT = [r"^healthz/?$", r"^readyz/?$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        **{name: ["'none'"] for name in ("default-src", "base-uri", "frame-ancestors")},
        **{name: ["'self'"] for name in ("script-src", "style-src", "connect-src", "form-action")},
        "img-src": ["'self'", "data:"],
    }
}

EMAIL_ENABLED = bool(_outside_demo("EMAIL_URL"))
EMAIL_BACKEND = "django.core.mail.backends.dummy.EmailBackend"
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = env.str("DEFAULT_FROM_EMAIL", default="") or f"cardiac-audit@{_public.hostname}"
if EMAIL_ENABLED:
    globals().update(env.email_url("EMAIL_URL"))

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
    "allauth.mfa",
    "knox",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "audit.web.accounts.headers.keep_private",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "audit.web.accounts.sessions.SessionGate",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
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
ACCOUNT_ADAPTER = "audit.web.accounts.adapters.Accounts"
ACCOUNT_LOGOUT_REDIRECT_URL = LOGIN_URL
ACCOUNT_SESSION_REMEMBER = False
ACCOUNT_FORMS = {
    "login": "audit.web.accounts.forms.SignInForm",
    "reauthenticate": "audit.web.accounts.forms.ConfirmPasswordForm",
    "change_password": "audit.web.accounts.forms.ChangePasswordForm",
}
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator", "OPTIONS": options}
    for name, options in (
        ("MinimumLength", {"min_length": 12}),
        ("UserAttributeSimilarity", {"user_attributes": ["email", "name"]}),
        ("CommonPassword", {}),
        ("NumericPassword", {}),
    )
]
MFA_ADAPTER = "audit.web.accounts.adapters.SecondFactor"
MFA_TOTP_ISSUER = "cardiac-audit"
MFA_TOTP_TOLERANCE = 1
MFA_RECOVERY_CODES_SHOW_ONCE = True

# A whole hospital may share one network address, so the tight limits are those for each account.
ACCOUNT_RATE_LIMITS = {
    "login": "120/m/ip",
    "login_failed": "30/m/ip,5/5m/key",
    "reset_password": "20/m/ip,3/15m/key",
}
# Every process must see the same counts of failures and used codes. Nothing else belongs in this cache.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "access_throttle",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    }
}

SESSION_IDLE_SECONDS = 60 * int(env.str("SESSION_IDLE_MINUTES", default="") or 30)
SESSION_COOKIE_AGE = 3600 * int(env.str("SESSION_HOURS", default="") or 12)
SESSION_EXPIRE_AT_BROWSER_CLOSE = True
SESSION_SERIALIZER = "audit.web.accounts.sessions.SealedSerializer"

OIDC_ISSUER = _outside_demo("OIDC_ISSUER").rstrip("/")
OIDC_NAME = env.str("OIDC_NAME", default="") or "single sign-on"
if OIDC_ISSUER:
    INSTALLED_APPS += ["allauth.socialaccount", "allauth.socialaccount.providers.openid_connect"]
    SOCIALACCOUNT_ADAPTER = "audit.web.accounts.single_sign_on.InvitedOnly"
    # After a form, the content policy would stop the browser from following the redirect to the provider.
    SOCIALACCOUNT_LOGIN_ON_GET = True
    _client = {
        "provider_id": "sso",
        "name": OIDC_NAME,
        "client_id": env.str("OIDC_CLIENT_ID"),
        "secret": env.str("OIDC_CLIENT_SECRET"),
        "settings": {"server_url": OIDC_ISSUER, "oauth_pkce_enabled": True},
    }
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_client]}}

KNOX_TOKEN_MODEL = "access.Token"
# Knox's migrations would create its own table even though that model replaces it.
MIGRATION_MODULES = {"knox": None}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["audit.web.accounts.bearers.TokenAuthentication"],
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
    "check_harvest": "audit.reviews.notices.check_harvest",
    "plan_run": "audit.runs.pipeline.plan",
    "compute_units": "audit.runs.pipeline.compute_units",
    "finish_run": "audit.runs.pipeline.finish",
    "follow_run": "audit.reviews.following.follow_run",
    "check_sign_offs": "audit.reviews.signing.check",
    "send_invitation": "registry.access.invitations.send",
    "send_notices": "audit.reviews.notices.send",
}
JOB_LEASE_SECONDS = env.float("JOB_LEASE_SECONDS", default=30)
JOB_ATTEMPTS = 3
# The function that tells a worker about a job. `serve` sets it for its own worker; a command does its jobs itself.
JOB_SENDER = "audit.celery.send" if REDIS_URL else ""
