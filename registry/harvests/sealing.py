"""Whatever may quote an upload, and so may hold a name, rests encrypted: the file, its name, and messages about it."""

import hmac

from registry.harvests.models import Harvest, WaitingFile
from registry.state import keys

# PostgreSQL holds at most 1 GB in a field, and both drivers copy a value several times.
_PIECE_BYTES = 16 * 2**20


class Sealer:
    def __init__(self) -> None:
        self._key = keys.key_for("upload")

    def seal(self, text: str) -> bytes:
        return keys.encrypt(text.encode(errors="replace"), self._key) if text else b""

    def open(self, sealed: bytes | memoryview) -> str:
        return keys.decrypt(sealed, self._key).decode() if sealed else ""

    def digest(self, data: bytes) -> str:
        return hmac.digest(self._key, data, "sha256").hex()

    def keep_file(self, harvest: Harvest, data: bytes) -> None:
        for start in range(0, len(data), _PIECE_BYTES):
            harvest.pieces.create(sealed=keys.encrypt(data[start : start + _PIECE_BYTES], self._key))

    def file(self, harvest: Harvest) -> bytes:
        pieces = WaitingFile.objects.filter(harvest=harvest).order_by("pk").values_list("sealed", flat=True)
        return b"".join(keys.decrypt(piece, self._key) for piece in pieces.iterator(1))
