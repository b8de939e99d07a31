"""The data key, which hashes patient ids and encrypts waiting uploads and second-factor secrets.

It is random, and rests in the database sealed by SECRET_KEY. So a process with the wrong secret is refused instead of
hashing patients differently, and a backup can move to an installation that has another secret.
"""

import hmac
import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.conf import settings

from registry.refusals import Refusal
from registry.state.models import Registry

NONCE_BYTES = 12


def encrypt(data: bytes, key: bytes) -> bytes:
    nonce = secrets.token_bytes(NONCE_BYTES)
    return nonce + AESGCM(key).encrypt(nonce, data, None)


def decrypt(data: bytes | memoryview, key: bytes) -> bytes:
    view = memoryview(data)
    return AESGCM(key).decrypt(view[:NONCE_BYTES], view[NONCE_BYTES:], None)


def _sealing_key() -> bytes:
    return hmac.digest(settings.SECRET_KEY.encode(), b"seal", "sha256")


def seal(key: bytes) -> str:
    return encrypt(key, _sealing_key()).hex()


def data_key() -> bytes:
    if not Registry.get().sealed_key:
        Registry.objects.filter(sealed_key="").update(sealed_key=seal(secrets.token_bytes(32)))
    try:
        return decrypt(bytes.fromhex(Registry.get().sealed_key), _sealing_key())
    except InvalidTag:
        raise Refusal(
            "SECRET_KEY is not the one that this database was set up with. Give every process the same SECRET_KEY."
        ) from None


def key_for(purpose: str) -> bytes:
    """A 32-byte key for one purpose, such as "patient" or "upload"."""
    return hmac.digest(data_key(), purpose.encode(), "sha256")
