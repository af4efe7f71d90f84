"""Captions from TF Serving's REST API, which `cosa serve` speaks too. It needs no TensorFlow."""

import base64
import math
import re
from collections.abc import Iterator
from typing import Any, Self
from urllib.parse import urlsplit

import requests
from PIL import Image
from requests.adapters import HTTPAdapter, Retry
from urllib3.exceptions import ReadTimeoutError

from cosa_keras.errors import CosaError
from cosa_keras.inference.results import Caption
from cosa_keras.photos import reading as photo_io
from cosa_keras.photos.colour_profiles import has_tables
from cosa_keras.photos.kinds import Photos, sources_of
from cosa_keras.photos.metadata import JPEG_MAGIC, PNG_MAGIC
from cosa_keras.photos.reading import PhotoError, Source
from cosa_keras.text.tokenizer import default_words

_DEFAULT_MODEL = "captioner"
_BYTES_A_REQUEST = 32 * 2**20
_BUSY = (429, 502, 503)  # Not a gateway's 504: the server behind it may still be at work.
_ERROR_CHARACTERS = 500


class _Retry(Retry):
    """Tries again after a dropped connection, but not after waiting in vain for an answer."""

    def increment(self, *args: Any, **kwargs: Any) -> Self:
        if isinstance(error := kwargs.get("error"), ReadTimeoutError):
            raise error
        return super().increment(*args, **kwargs)


class CaptionClient:
    """Captions photos on `cosa serve`, or on a TF Serving that holds an export.

    Args:
        url: The server, as `http://localhost:8501`, for its model `captioner`; or a model's own
            URL, as `http://localhost:8501/v1/models/NAME`, with or without `/versions/N`.
        batch_size: The most photos in a request.
        timeout: Seconds to wait for an answer. The default outlasts the server's own 120.
        retries: Further tries, with growing pauses, when the server is busy or unreachable. A
            request that it may still be working on is never sent again.
    """

    def __init__(
        self, url: str, *, batch_size: int = 8, timeout: float = 150.0, retries: int = 2
    ) -> None:
        if not (batch_size >= 1 and 0 < timeout <= 1e6 and retries >= 0):
            raise CosaError(
                "`batch_size` and `timeout` must be above 0, and `retries` 0 or more. "
                f"Received: batch_size={batch_size}, timeout={timeout}, retries={retries}."
            )
        self._url, self._batch_size, self._timeout = _predict_url(url), batch_size, timeout
        self._shown = re.sub(r"//[^/]*@", "//", self._url)  # Without any password.
        self._retry = _Retry(
            retries,
            allowed_methods=["POST"],  # Captioning changes nothing, so it is safe to repeat.
            status_forcelist=_BUSY,
            backoff_factor=0.5,
            backoff_max=8,
            raise_on_status=False,
            respect_retry_after_header=False,
        )

    def caption(self, photos: Photos) -> list[Caption]:
        """As `Captioner.caption`. A failure of the server raises `CosaError`, with its message."""
        return list(self.stream(photos))

    def stream(self, photos: Photos) -> Iterator[Caption]:
        """As `caption`, but a request's results come at once, so a later failure loses none."""
        with requests.Session() as session:
            session.mount(f"{urlsplit(self._url).scheme}://", HTTPAdapter(max_retries=self._retry))
            for batch in self._batches(photos):
                good = [(name, data) for name, data in batch if isinstance(data, bytes)]
                answers = self._captions(session, good) if good else iter(())
                for name, data in batch:
                    yield next(answers) if isinstance(data, bytes) else Caption(name, error=data)

    def fingerprint(self) -> str:
        """Tells the server's model from another, by its answer to one made-up picture."""
        (answer,) = self.caption(Image.radial_gradient("L"))
        return f"{answer.caption} {answer.log_prob:.2f}"

    def _batches(self, photos: Photos) -> Iterator[list[tuple[str, bytes | str]]]:
        """Each photo's name, with its bytes or what is wrong with it."""
        batch: list[tuple[str, bytes | str]] = []
        for name, source in sources_of(photos):
            try:
                batch.append((name, _servable(source)))
            except PhotoError as error:
                batch.append((name, str(error)))
            if len(batch) >= self._batch_size or sum(len(x) for _, x in batch) >= _BYTES_A_REQUEST:
                yield batch
                batch = []
        yield batch

    def _captions(
        self, session: requests.Session, batch: list[tuple[str, bytes]]
    ) -> Iterator[Caption]:
        """The export's decoders are stricter than ours, so what they refuse goes again, decoded."""
        for (name, data), result in zip(batch, self._predict(session, batch), strict=True):
            if result is None:
                (result,) = self._predict(session, [(name, _as_plain_png(data, name))])
            yield result or Caption(name, error=f"{name}: the server could not decode the photo")

    def _predict(
        self, session: requests.Session, batch: list[tuple[str, bytes]]
    ) -> list[Caption | None]:
        """None stands for a photo that the server could not decode."""
        body = {"instances": [{"b64": base64.b64encode(data).decode()} for _, data in batch]}
        try:
            reply = session.post(self._url, json=body, timeout=self._timeout, allow_redirects=False)
        except requests.RequestException as error:
            raise CosaError(
                f"{self._shown} gave no answer ({_first_cause(error)}). "
                "Check that the server runs and that this is its REST port, or raise --timeout."
            ) from error
        if reply.status_code == requests.codes.request_entity_too_large:
            if len(batch) > 1:
                return [x for photo in batch for x in self._predict(session, [photo])]
            name, cause = batch[0][0], _error_text(reply)
            return [Caption(name, error=f"{name}: too large for the server ({cause})")]
        if reply.status_code != requests.codes.ok:
            raise CosaError(f"{self._shown} answered {reply.status_code}: {_error_text(reply)}")
        try:
            rows = zip(batch, reply.json()["predictions"], strict=True)
            return [_caption(name, row) for (name, _), row in rows]
        except (ValueError, LookupError, TypeError):
            raise CosaError(
                f"{self._shown} does not serve a cosa-keras export. It said: {_error_text(reply)}"
            ) from None


def _predict_url(url: str) -> str:
    url = url.strip()
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError
        parts.hostname.encode("idna")  # Raises for an empty or overlong part.
    except ValueError:
        raise CosaError(f"{url!r} is not a server's URL, such as http://localhost:8501.") from None
    path = parts.path.rstrip("/").removesuffix(":predict")
    if "/v1/models/" not in path:
        path = f"{path.removesuffix('/v1/models')}/v1/models/{_DEFAULT_MODEL}"
    return parts._replace(path=f"{path}:predict").geturl()


def _servable(source: Source) -> bytes:
    """The file as an export takes it. It is checked here: a server can't say what is wrong."""
    data = photo_io.read_bytes(source)
    if data.startswith((JPEG_MAGIC, PNG_MAGIC)):
        with photo_io.opened(data, source) as photo:
            goes_as_it_is = not (photo.is_deep or has_tables(photo.profile))
        if goes_as_it_is:
            photo_io.verify_photo(data, source)
            return data
    return _as_plain_png(data, source)


def _as_plain_png(data: bytes, name: object) -> bytes:
    picture = Image.fromarray(photo_io.decode_photo(data, name))
    return photo_io.encode_photo(picture, "PNG", compress_level=1)


def _caption(name: str, row: dict[str, Any]) -> Caption | None:
    if not row["ok"]:
        return None
    log_prob, tokens = float(row["log_prob"]), len(default_words(row["caption"])) + row["finished"]
    confidence = math.exp(log_prob / max(1, tokens))
    return Caption(name, row["caption"], log_prob, row["finished"], confidence=confidence)


def _first_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return _one_line(str(error))


def _error_text(reply: requests.Response) -> str:
    try:
        return _one_line(str(reply.json()["error"]))
    except (ValueError, LookupError, TypeError):  # A proxy's page, or another program's.
        return _one_line(reply.text or reply.reason)


def _one_line(text: str) -> str:
    return "".join(x if x.isprintable() else " " for x in text[:_ERROR_CHARACTERS]).strip()
