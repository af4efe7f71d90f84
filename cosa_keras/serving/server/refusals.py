"""A request that is not answered, with TF Serving's error body."""

import json

from starlette.responses import Response


class RefusalError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    def response(self) -> Response:
        headers = {"Retry-After": "1"} if self.status == 503 else {}
        return Response(json.dumps({"error": str(self)}), self.status, headers, "application/json")


def invalid(message: str) -> RefusalError:
    return RefusalError(400, message)


def quoted(text: object) -> str:
    """A request's own words, cut short."""
    return f"{text!s:.100}"
