"""Page cursors. Row ids count everybody's writes, so a cursor carries its id masked."""

import hashlib
import secrets
import struct

from sqlalchemy import Connection

from memvec.errors import InvalidInput
from memvec.ledger.database import read_setting

_LAYOUT = struct.Struct(">qq8s")
_NONCE_BYTES = 12
_CHECK = bytes(8)


def _masked(connection: Connection, nonce: bytes, data: bytes) -> bytes:
    secret = bytes.fromhex(read_setting(connection, "cursor_secret") or "")
    mask = hashlib.blake2b(nonce, key=secret, digest_size=_LAYOUT.size).digest()
    return bytes(a ^ b for a, b in zip(data, mask, strict=True))


def seal(connection: Connection, at: int, row_id: int) -> str:
    nonce = secrets.token_bytes(_NONCE_BYTES)
    return (nonce + _masked(connection, nonce, _LAYOUT.pack(at, row_id, _CHECK))).hex()


def unseal(connection: Connection, cursor: str) -> tuple[int, int]:
    try:
        raw = bytes.fromhex(cursor)
        nonce, data = raw[:_NONCE_BYTES], raw[_NONCE_BYTES:]
        at, row_id, check = _LAYOUT.unpack(_masked(connection, nonce, data))
    except ValueError:
        check = None
    if check != _CHECK:
        raise InvalidInput("cursor: not one from this store; pass the cursor of the previous page")
    return at, row_id
