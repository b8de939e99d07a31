"""Who bears an API token."""

from drf_spectacular.contrib.knox_auth_token import KnoxTokenScheme
from knox import auth
from rest_framework.exceptions import AuthenticationFailed

from registry.access.models import Token, User


class TokenAuthentication(auth.TokenAuthentication):
    def authenticate_credentials(self, token: bytes) -> tuple[User, Token]:
        # Knox would decode any bytes and send them to the database.
        if token.isalnum():
            user, stored = super().authenticate_credentials(token)
            if user.may_sign_in:
                return user, stored
        raise AuthenticationFailed("Invalid token.")


class TokenScheme(KnoxTokenScheme):
    """Describes it in the OpenAPI schema."""

    target_class = f"{__name__}.TokenAuthentication"
