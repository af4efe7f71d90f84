"""`cosa serve` as a process."""

import signal
import subprocess
import sys

import pytest
import requests

from cosa_keras import CaptionClient

from servers import SECONDS

WITHOUT_TENSORFLOW = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background job ignores it.
from cosa_keras.cli.main import main
try:
    main(["serve", *sys.argv[1:]])
finally:
    print(sorted({"tensorflow", "keras"} & set(sys.modules)))
"""


@pytest.mark.full
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_it_serves_on_loopback_without_tensorflow_and_stops_cleanly(run, photos, captioned, stop):
    command = [sys.executable, "-c", WITHOUT_TENSORFLOW, "--model", run, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as server:
        try:
            url = server.stdout.readline().strip()
            assert url.startswith("http://127.0.0.1:")
            found = CaptionClient(url).caption(photos)
            page = requests.post(f"{url}/explain", photos[0].read_bytes(), timeout=SECONDS).json()
            server.send_signal(stop)
            loaded, said = server.communicate(timeout=SECONDS)
        finally:
            server.kill()
    assert [x.log_prob for x in found] == pytest.approx(
        [x["log_prob"] for x in captioned], abs=0.02
    )
    assert page["caption"] == found[0].caption
    assert (server.returncode, loaded) == (128 + stop, "[]\n")
    assert said.endswith("Stopped.\n")
    assert "Traceback" not in said
