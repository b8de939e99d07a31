"""The backup file: a line that names the format and the key, then a sequence of encrypted parts.

Each part is a length and an AES-GCM ciphertext. Its nonce is its position, under a key that only this file uses, so
a part that is changed, dropped or moved fails to decrypt. An empty part marks the end.
"""

import hmac
import itertools
import re
import secrets
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from registry.refusals import Refusal

FORMAT = 1
HEADING = re.compile(rb"cardiac-audit backup (\d+) (.*)\n")
LENGTH_BYTES = 4
NEWER = "This backup was made by a newer release of cardiac-audit. Upgrade, then restore it."
DAMAGED = "The backup is damaged or cut short. Copy it again, or use another backup."


def _fingerprint(key: bytes) -> bytes:
    return hmac.digest(key, b"backup fingerprint", "sha256").hex()[:16].encode()


def _cipher(key: bytes, salt: bytes) -> AESGCM:
    return AESGCM(hmac.digest(key, b"backup " + salt, "sha256"))


def _nonce(position: int) -> bytes:
    return position.to_bytes(12)


def write(file: BinaryIO, key: bytes, parts: Iterable[bytes]) -> None:
    salt = secrets.token_hex(16).encode()
    file.write(b"cardiac-audit backup %d %s %s\n" % (FORMAT, _fingerprint(key), salt))
    cipher = _cipher(key, salt)
    for position, part in enumerate(itertools.chain(parts, [b""])):
        sealed = cipher.encrypt(_nonce(position), part, None)
        file.write(len(sealed).to_bytes(LENGTH_BYTES))
        file.write(sealed)


def check_heading(file: BinaryIO, key: bytes) -> bytes:
    """Refuses anything but a backup made with this key, and returns its salt."""
    heading = HEADING.fullmatch(file.readline(200))
    if not heading:
        raise Refusal("The file is not a cardiac-audit backup. Give the file that `cardiac-audit backup` wrote.")
    if int(heading[1]) > FORMAT:
        raise Refusal(NEWER)
    fingerprint, _, salt = heading[2].partition(b" ")
    if fingerprint != _fingerprint(key):
        raise Refusal("The key does not belong to this backup. Use the .key file that was written with it.")
    return salt


def read(path: Path, key: bytes) -> Iterator[bytes]:
    size = path.stat().st_size
    with path.open("rb") as file:
        cipher = _cipher(key, check_heading(file, key))
        for position in itertools.count():
            length = int.from_bytes(file.read(LENGTH_BYTES))
            if length > min(size - file.tell(), 2**31 - 1):
                raise Refusal(DAMAGED)
            try:
                part = cipher.decrypt(_nonce(position), file.read(length), None)
            except InvalidTag:
                raise Refusal(DAMAGED) from None
            if not part:
                return
            yield part


def key_path(backup: Path) -> Path:
    return backup.with_name(f"{backup.name}.key")


def read_key(path: Path) -> bytes:
    if not path.is_file():
        raise Refusal(f"There is no key file '{path}'. Put it there, or name it with --key.")
    with path.open("rb") as file:
        text = file.read(200).strip()
    if not re.fullmatch(rb"[0-9a-f]{64}", text):
        raise Refusal(f"'{path}' is not the key file of a backup.")
    return bytes.fromhex(text.decode())
