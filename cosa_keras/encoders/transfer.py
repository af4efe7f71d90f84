"""Bytes from the hub, and why they sometimes don't come."""

import errno
import logging
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from urllib.error import HTTPError

from cosa_keras.errors import CosaError

_CUT_OFF = (ConnectionError, TimeoutError, socket.gaierror)
_NO_ROUTE = (errno.ENETDOWN, errno.ENETUNREACH, errno.EHOSTUNREACH)

log = logging.getLogger(__name__)


def byte_range(url: str, span: range) -> Iterator[bytes]:
    """Those bytes of a file on the hub. A connection that breaks is renewed if it brought any."""
    while span:
        asked = span
        try:
            for chunk in _answer(url, asked):
                span = span[len(chunk) :]
                yield chunk
        except Exception:  # The hub's client has changed its HTTP library, and so its errors.
            if span == asked:
                raise
        if span == asked:
            raise ValueError("the server's file is too short")


def _answer(url: str, span: range) -> Iterator[bytes]:
    from huggingface_hub import constants, utils

    wish = {"Range": f"bytes={span.start}-{span.stop - 1}", "Accept-Encoding": "identity"}
    headers, timeout = utils.build_hf_headers() | wish, constants.HF_HUB_DOWNLOAD_TIMEOUT
    with utils.http_stream_backoff("GET", url, headers=headers, timeout=timeout) as response:
        utils.hf_raise_for_status(response)
        # A mirror may send the whole file.
        place = span.start if response.status_code == HTTPStatus.PARTIAL_CONTENT else 0
        for chunk in response.iter_bytes():
            yield chunk[max(span.start - place, 0) : span.stop - place]
            place += len(chunk)
            if place >= span.stop:
                return


def page_of(repository: str, revision: str) -> str:
    return f"https://huggingface.co/{repository}/tree/{revision}"


def announced(repository: str, commit: str) -> str:
    url = page_of(repository, commit)
    log.info("Downloading the encoder from %s. Later commands reuse it.", url)
    return url


@contextmanager
def downloading(url: str, files: str, home: str) -> Iterator[None]:
    """`home` is the environment variable that says where the files go."""
    try:
        yield
    except Exception as error:  # The errors of the hub, its client and Keras share no base.
        raise CosaError(
            f"The encoder is not cached, and could not be downloaded: {_cause(error, home)}. "
            f"Or copy {files} from {url} to a folder, and pass --encoder FOLDER."
        ) from error


def _cause(error: BaseException, home: str) -> str:
    """Clients wrap the error that tells, and call most failures a bad connection."""
    from huggingface_hub import constants

    chain = [error]
    while (inner := chain[-1].__cause__ or chain[-1].__context__) and inner not in chain:
        chain.append(inner)
    move = f"or move the cache with {home}"
    for link in chain:
        number, response = getattr(link, "errno", None), getattr(link, "response", None)
        status = link.code if isinstance(link, HTTPError) else getattr(response, "status_code", 0)
        # Hugging Face's Xet client passes on only the text of a system error.
        if number in (errno.ENOSPC, errno.EDQUOT) or "No space left on device" in str(link):
            return f"there is no room on the disk. Free some, {move}"
        if isinstance(link, OSError) and link.filename and number in (errno.EACCES, errno.EROFS):
            return f"{link.filename} can't be written. Allow that, {move}"
        if status in (401, 403, 404):
            return (
                f"the server refused it (HTTP {status}). Check the name, and set HF_TOKEN if "
                "the model is private or gated"
            )
        if status >= 400:
            return f"the server refused it (HTTP {status}). Try again later"
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE forbids the network. Unset it"
    said = str(chain[-1]).partition("\n")[0].rstrip(".") or type(chain[-1]).__name__
    if any(isinstance(x, _CUT_OFF) or getattr(x, "errno", None) in _NO_ROUTE for x in chain):
        return f"there is no network connection to the server ({said}). Connect and try again"
    return f"{said}. Try again"
