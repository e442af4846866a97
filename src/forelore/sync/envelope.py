"""The sync file: a short header, then compressed JSON, encrypted and authenticated.

    "FLSYNC" | version (1) | key id (8) | length of the rest (8) | nonce (12) | ChaCha20-Poly1305

The header is authenticated too. Its key id and length only serve to name what is wrong.
"""

import base64
import hmac
import json
import os
import re
import struct
import zlib
from typing import Any

from forelore.errors import ValidationError

VERSION = 2
LARGEST_FILE = 64 * 2**20

_MAGIC = b"FLSYNC"
_HEADER = struct.Struct(">6sB8sQ")
_NONCE = 12


class UnreadableError(ValidationError):
    """A file cannot be used. The message continues a sentence that starts with its name."""

    damaged = True


class UntriedError(UnreadableError):
    """A file may be whole, and so must not be replaced."""

    damaged = False


def new_key() -> str:
    letters = base64.b32encode(os.urandom(30)).decode().lower()
    return "-".join(letters[start : start + 8] for start in range(0, len(letters), 8))


def check_key(key: str) -> str:
    """The key as `new_key` spells it, however it was spaced or capitalised."""
    letters = re.sub(r"[\s-]", "", key).lower()
    if not re.fullmatch(r"[a-z2-7]{48}", letters):
        raise ValidationError("That is not a sync key: one has six groups of eight characters.")
    return "-".join(letters[start : start + 8] for start in range(0, len(letters), 8))


def seal(key: str, content: dict[str, Any]) -> bytes:
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

    content = dict(content)
    # A file that is only cleaned keeps its version, so that the device that wrote it can read it.
    version = content.pop("version", VERSION)
    packed = zlib.compress(json.dumps(content, separators=(",", ":")).encode(), 3)
    header = _HEADER.pack(_MAGIC, version, _derived(key, b"id")[:8], _NONCE + len(packed) + 16)
    nonce = os.urandom(_NONCE)
    return header + nonce + ChaCha20Poly1305(_derived(key, b"files")).encrypt(nonce, packed, header)


def unseal(key: str, data: bytes) -> dict[str, Any]:
    from cryptography.exceptions import InvalidTag
    from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305

    header, rest = data[: _HEADER.size], data[_HEADER.size :]
    _check_header(key, header, len(rest))
    try:
        packed = ChaCha20Poly1305(_derived(key, b"files")).decrypt(
            rest[:_NONCE], rest[_NONCE:], header
        )
        content = dict(json.loads(zlib.decompressobj().decompress(packed, 4 * LARGEST_FILE)))
        return content | {"version": _HEADER.unpack(header)[1]}
    except (InvalidTag, ValueError, zlib.error):
        raise UnreadableError("is damaged or was tampered with") from None


def _check_header(key: str, header: bytes, rest: int) -> None:
    if not _MAGIC.startswith(header[: len(_MAGIC)]):
        raise UnreadableError("is not a sync file")
    if len(header) < _HEADER.size:
        raise UnreadableError("is only partly copied")
    _, version, key_id, length = _HEADER.unpack(header)
    if key_id != _derived(key, b"id")[:8]:
        raise UnreadableError("was written with another key")
    if version > VERSION:
        raise UntriedError("was written by a newer Forelore; run: forelore update")
    if rest < length:
        raise UnreadableError("is only partly copied")


def _derived(key: str, purpose: bytes) -> bytes:
    return hmac.digest(key.encode(), b"forelore sync " + purpose, "sha256")
