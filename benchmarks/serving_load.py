"""`cosa serve` under many clients, beside `cosa caption` of the same photos."""

import base64
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import urllib3

from benchmarks import release
from benchmarks.measuring import Figures, resident_mib
from benchmarks.photos.contest import Bench
from benchmarks.workload import PAPER, Size

CLIENTS = 16
_BAD_EVERY, _READINGS = 10, 10
_TOLERANCE = 1e-3  # Of a log-probability, which a batch's size moves by its rounding.
_BAD_ROW = {"ok": False, "caption": "", "log_prob": 0.0}


class Case(NamedTuple):
    body: bytes
    expected: dict[str, Any]


def measure(size: Size, model: object = "bundled") -> tuple[Figures, Figures]:
    """Each rate is of good photos, and counts its command's start."""
    count, requests = (1000, 5000) if size == PAPER else (12, 100)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), {"ours": release.CHECKOUT})
        bench.cosa("ours", "caption", bench.album(1), "--model", model)  # It may have to prepare.
        command = bench.cosa("ours", "caption", bench.album(count), "--model", model, "--json")
        lines = [json.loads(line) for line in command.lines]
        cases = _cases(lines, requests)
    start = time.perf_counter()
    with _server(model) as (url, pid):
        served = _load(url, pid, cases)
        served["seconds"] = time.perf_counter() - start
    served["photos_a_second"] = (requests - served["bad_requests"]) / served["seconds"]
    local = {
        "photos": count,
        "different_answers": len({(x["caption"], round(x["log_prob"], 3)) for x in lines}),
        "photos_a_second": count / command.seconds,
        "peak_resident_mib": command.peak_mib,
    }
    first, *later = served["resident_mib"]
    return {"caption": local, "serve": served}, {
        "serve_rate": served["photos_a_second"] / local["photos_a_second"],
        "serve_own_answers": served["answers"].get("own", 0) / requests,
        "serve_memory_growth": max(later) / first,
    }


def verdict(status: int, content: bytes, expected: dict[str, Any]) -> str:
    if status != 200:
        return f"status {status}"
    (row,) = json.loads(content)["predictions"]
    is_own = all(row[key] == expected[key] for key in ("ok", "caption"))
    return "own" if is_own and abs(row["log_prob"] - expected["log_prob"]) < _TOLERANCE else "other"


def _cases(lines: list[dict[str, Any]], requests: int) -> list[Case]:
    """The photos in turn. Every tenth request is cut short, empty, or no photo at all."""
    files = [Path(line["image"]).read_bytes() for line in lines]
    good = [Case(_body(x), line | {"ok": True}) for x, line in zip(files, lines, strict=True)]
    broken = (files[0][: len(files[0]) // 2], b"", b"<html>Not found</html>")
    bad = [Case(_body(file), _BAD_ROW) for file in broken]
    return [
        good[(n - n // _BAD_EVERY) % len(good)]
        if (n + 1) % _BAD_EVERY
        else bad[n // _BAD_EVERY % len(bad)]
        for n in range(requests)
    ]


def _body(file: bytes) -> bytes:
    return json.dumps({"instances": [{"b64": base64.b64encode(file).decode()}]}).encode()


@contextmanager
def _server(model: object) -> Iterator[tuple[str, int]]:
    command = [sys.executable, "-P", "-m", "cosa_keras", "serve", f"--model={model}", "--port=0"]
    environment = release.importing_from(release.CHECKOUT) | {"CUDA_VISIBLE_DEVICES": "-1"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (url := process.stdout and process.stdout.readline().strip()):
                raise SystemExit("`cosa serve` did not start.")
            yield url, process.pid
        finally:
            process.terminate()


def _load(url: str, pid: int, cases: list[Case]) -> Figures:
    """Each client sends its next request once it has an answer. Nothing is tried twice."""
    connections = urllib3.PoolManager(maxsize=CLIENTS, retries=False, timeout=150)

    def ask(case: Case) -> tuple[str, float]:
        start = time.perf_counter()
        reply = connections.request("POST", f"{url}/v1/models/captioner:predict", body=case.body)
        return verdict(reply.status, reply.data, case.expected), time.perf_counter() - start

    answers, waits, resident = Counter[str](), [], []
    with connections, ThreadPoolExecutor(CLIENTS) as clients:
        for done, (kind, seconds) in enumerate(clients.map(ask, cases), 1):
            answers[kind] += 1
            waits.append(seconds)
            if done % (len(cases) // _READINGS) == 0:
                resident.append(resident_mib(pid))
    median, slow = np.percentile(waits, [50, 99]).tolist()
    return {
        "clients": CLIENTS,
        "requests": len(cases),
        "bad_requests": sum(not case.expected["ok"] for case in cases),
        "answers": dict(answers),
        "median_wait_seconds": median,
        "p99_wait_seconds": slow,
        "resident_mib": resident,
    }
