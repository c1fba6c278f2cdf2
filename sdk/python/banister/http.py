"""HTTP requests, to the origins in the plugin's `allow.http`.

The host adds the operator's `credentials`, and follows no redirect.
"""

import json as _json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from componentize_py_types import Err, Ok
from wit_world.imports import outgoing_handler, streams
from wit_world.imports import wasi_http_types as wasi

# The most that WASI takes in one blocking write.
_WRITE_BYTES = 4096
_READ_BYTES = 64 << 10


class HttpError(Exception):
    """A request got no answer, or `Response.success` found a failure."""


@dataclass(frozen=True)
class Response:
    """A server's whole answer."""

    status: int
    headers: dict[str, str]
    """Under their names in lower case."""
    body: bytes

    def success(self) -> "Response":
        """The response, unless its status is not 2xx."""
        if not 200 <= self.status < 300:
            raise HttpError(f"the server answered with status {self.status}")
        return self

    def text(self) -> str:
        """The body as UTF-8."""
        return self.body.decode(errors="replace")

    def json(self) -> Any:
        """The body as JSON."""
        return _json.loads(self.body)


def get(url: str, *, headers: Mapping[str, str] | None = None) -> Response:
    """Sends a GET request."""
    return request("GET", url, headers=headers)


def post(url: str, json: object, *, headers: Mapping[str, str] | None = None) -> Response:
    """Sends a POST request whose body is `json`."""
    given = {name.lower(): value for name, value in (headers or {}).items()}
    headers = {"content-type": "application/json"} | given
    return request("POST", url, headers=headers, body=_json.dumps(json).encode())


def request(
    method: str, url: str, *, headers: Mapping[str, str] | None = None, body: bytes = b""
) -> Response:
    """Sends a request and reads the whole answer, whatever its status."""
    length = {"content-length": str(len(body))} if body else {}
    try:
        outgoing = _head(method, url, {**(headers or {}), **length})
    except Err:
        raise HttpError("the method, the URL or a header is not valid") from None
    try:
        sink = outgoing.body()
        with outgoing_handler.handle(outgoing, None) as pending:
            was_sent = _send(sink, body)
            with pending.subscribe() as ready:
                ready.block()
            answer = pending.get()
        assert isinstance(answer, Ok), "the response is ready, and is taken once"
        if isinstance(answer.value, Err):
            raise answer.value
        response = _receive(answer.value.value)
    except Err as error:
        cause = repr(error.value).partition("_")[2].removesuffix("()")
        raise HttpError(f"the request failed: {cause}") from None
    # A refused request also breaks its body, but the refusal says more.
    if not was_sent and response.status < 300:
        raise HttpError("the request's body could not be sent")
    return response


def _head(method: str, url: str, headers: Mapping[str, str]) -> wasi.OutgoingRequest:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https"):
        raise HttpError("a URL must start with http:// or https://")
    fields = wasi.Fields.from_list([(name, value.encode()) for name, value in headers.items()])
    outgoing = wasi.OutgoingRequest(fields)
    outgoing.set_method(wasi.Method_Other(method))
    outgoing.set_scheme(wasi.Scheme_Https() if parts.scheme == "https" else wasi.Scheme_Http())
    outgoing.set_authority(parts.netloc)
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    outgoing.set_path_with_query(quote(target, safe="%/?:@!$&'()*+,;=[]"))
    return outgoing


def _send(sink: wasi.OutgoingBody, body: bytes) -> bool:
    try:
        with sink.write() as stream:
            for start in range(0, len(body), _WRITE_BYTES):
                stream.blocking_write_and_flush(body[start : start + _WRITE_BYTES])
        wasi.OutgoingBody.finish(sink, None)
    except Err:
        return False
    return True


def _receive(incoming: wasi.IncomingResponse) -> Response:
    with incoming, incoming.headers() as fields, incoming.consume() as source:
        headers = {name.lower(): value.decode("latin-1") for name, value in fields.entries()}
        chunks = []
        with source.stream() as stream:
            try:
                while True:
                    chunks.append(stream.blocking_read(_READ_BYTES))
            except Err as end:
                if not isinstance(end.value, streams.StreamError_Closed):
                    raise
        return Response(incoming.status(), headers, b"".join(chunks))
