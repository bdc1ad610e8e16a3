"""The sign-in of `memvec ui`: one token that lives in memory and ends with the process."""

import secrets

from fastapi import APIRouter

from memvec.caller import Caller
from memvec.errors import PermissionDenied
from memvec.ledger.tokens import new_secret
from memvec.records.tokens import Token
from memvec.records.values import Name, Request

PATH = "/sign-in"


class Code(Request):
    code: Name


class LocalSignIn:
    def __init__(self, me: Caller) -> None:
        self.secret = new_secret()
        self.code = new_secret()
        """Buys the secret, once. A browser's command line, which all can read, gets only this."""
        self._spent = False
        self._token = Token(
            **me.identity.model_dump(),
            id="ui",
            access="write",
            label=None,
            created_at=me.now(),
            expires_at=None,
        )
        self.router = APIRouter()
        self.router.add_api_route(PATH, self._redeem, methods=["POST"], include_in_schema=False)

    def check(self, secret: str) -> Token | None:
        return self._token if _same(secret, self.secret) else None

    async def _redeem(self, offer: Code) -> dict[str, str]:
        if self._spent or not _same(offer.code, self.code):
            raise PermissionDenied("this link has been used; open the one that `memvec ui` printed")
        self._spent = True
        return {"token": self.secret}


def _same(offered: str, secret: str) -> bool:
    return secrets.compare_digest(offered.encode(), secret.encode())
