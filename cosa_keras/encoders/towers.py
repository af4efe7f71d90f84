"""One tower of a published file of weights, downloaded without the rest."""

import json
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import filelock

from cosa_keras.encoders.checkpoint import CONFIG, PREPROCESSOR, WEIGHTS, Checkpoint
from cosa_keras.encoders.transfer import announced, byte_range, downloading
from cosa_keras.files import cache_root
from cosa_keras.outputs import file_hash, replacing
from cosa_keras.progress import progress_bar

_LENGTH_BYTES = 8  # A safetensors file begins with the length of its header.
_LONGEST_HEADER = 100_000_000  # The format's own limit.

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tower:
    """The tensors of a repository's weights whose names begin with `prefix`.

    Attributes:
        whole: SHA-256 of the published file.
        digest: That of these tensors alone, as `safetensors.numpy.save` gives them.
    """

    repository: str
    commit: str
    whole: str
    prefix: str
    digest: str

    @property
    def folder(self) -> Path:
        """Named for the commit, as a folder in Hugging Face's cache is."""
        name = self.repository.replace("/", "--")
        return cache_root(None) / "encoders" / name / self.prefix / self.commit

    def cached(self) -> Path | None:
        readable = os.path.isdir(self.folder)
        return self.folder if readable and not Checkpoint(self.folder).missing else None

    def download(self) -> Path:
        """The folder with its weights and configs. A download that was cut short goes on."""
        if self.cached():
            return self.folder
        from huggingface_hub import hf_hub_download

        page, files = announced(self.repository, self.commit), f"{CONFIG} and {WEIGHTS}"
        with downloading(page, files, "HF_HOME"):
            configs = {
                name: hf_hub_download(self.repository, name, revision=self.commit)
                for name in (PREPROCESSOR, CONFIG)
            }
        with downloading(page, files, "COSA_CACHE"), self._alone():
            for name, path in configs.items():
                with replacing(self.folder / name) as copy:
                    shutil.copyfile(path, copy)
            if not self.cached():
                self._fetch_weights()
        return self.folder

    @contextmanager
    def _alone(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(self.folder.with_suffix(".lock"))
        try:
            lock.acquire(blocking=False)
        except filelock.Timeout:
            log.info("Waiting for another process that is downloading it.")
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def _fetch_weights(self) -> None:
        from huggingface_hub import hf_hub_url

        url = hf_hub_url(self.repository, WEIGHTS, revision=self.commit)
        header, spans = _layout(url, self.prefix)
        partial, size = self.folder.with_suffix(".partial"), len(header) + sum(map(len, spans))
        with (
            partial.open("ab") as file,
            progress_bar("Downloading", size, "B", file.tell()) as bar,
        ):
            bar.unit_scale = True
            for chunk in _rest(url, header, spans, file.tell()):
                bar.update(file.write(chunk))
            file.flush()
            os.fsync(file.fileno())
        if file_hash(partial) != self.digest:
            partial.unlink()
            raise ValueError("what arrived is not the published weights")
        partial.replace(self.folder / WEIGHTS)


SIGLIP = Tower(
    "google/siglip-base-patch16-224",
    "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    whole="2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8",
    prefix="vision_model",
    digest="93bb59e44b8720b675dab23d135ca18ee0acf8f8581e442725016908b2e6c5c1",
)
SIGLIP2 = Tower(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    whole="612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
    prefix="vision_model",
    digest="90606105a4ffa90ac44b99a01272f8cbbe7632ec56a4c7dfe09ae0501682807d",
)
# Each holds all that an encoder reads of the published file, and so stands for that file.
VISION_TOWERS = [SIGLIP, SIGLIP2]
# By the encoder whose pooled vector each has learnt to match.
TEXT_TOWERS = {
    "siglip-pooled": replace(
        SIGLIP,
        prefix="text_model",
        digest="825e4b23365dcfbc5b2f34c527ed55589a6c1dd698940a8e58ee4d02c2cdb693",
    ),
    "siglip2-pooled": replace(
        SIGLIP2,
        prefix="text_model",
        digest="3e2fd12b74a478617973c3176d10df9f22f1fe59af0b3b5ecc35297dd4e45d2d",
    ),
}


def vision_tower(repository: str, commit: str) -> Tower | None:
    fitting = (x for x in VISION_TOWERS if (x.repository, x.commit) == (repository, commit))
    return next(fitting, None)


def published_digest(digest: str) -> str:
    """Of the file that weights with this digest were cut from. Otherwise it is their own."""
    return next((tower.whole for tower in VISION_TOWERS if tower.digest == digest), digest)


def _layout(url: str, prefix: str) -> tuple[bytes, list[range]]:
    """The header of a file of those tensors alone, and where the published file has their bytes.

    The header is the one that the safetensors library would write, byte for byte.
    """
    length = int.from_bytes(b"".join(byte_range(url, range(_LENGTH_BYTES))), "little")
    if length > _LONGEST_HEADER:
        raise ValueError("what arrived is not a safetensors file")
    data = _LENGTH_BYTES + length
    published = json.loads(b"".join(byte_range(url, range(_LENGTH_BYTES, data))))
    wanted = sorted((x["data_offsets"], k) for k, x in published.items() if k.startswith(prefix))
    spans: list[range] = []
    entries, size = {}, 0
    for (start, stop), name in wanted:
        kind = {key: published[name][key] for key in ("dtype", "shape")}
        entries[name] = kind | {"data_offsets": [size, size + stop - start]}
        size += stop - start
        adjoins = spans and spans[-1].stop == data + start
        spans.append(range(spans.pop().start if adjoins else data + start, data + stop))
    text = json.dumps(entries, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)  # So that the tensors are aligned.
    return len(text).to_bytes(_LENGTH_BYTES, "little") + text, spans


def _rest(url: str, header: bytes, spans: list[range], done: int) -> Iterator[bytes]:
    """The new file's bytes after the first `done`."""
    yield header[done:]
    before = len(header)
    for span in spans:
        yield from byte_range(url, span[max(done - before, 0) :])
        before += len(span)
