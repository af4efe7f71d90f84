import signal
from types import SimpleNamespace

from benchmarks import turns


def test_one_contender_runs_at_a_time_and_its_clock_counts_only_its_turns(monkeypatch):
    moment, running, seconds = [100.0], {1, 2}, {1: 0, 2: 0}

    def sleep(length):
        (pid,) = running
        seconds[pid] += length
        moment[0] += length
        if seconds[pid] == 2 * pid:
            running.clear()

    def send(pid, number):
        (running.add if number == signal.SIGCONT else running.discard)(pid)

    monkeypatch.setattr(turns, "time", SimpleNamespace(time=lambda: moment[0], sleep=sleep))
    monkeypatch.setattr(turns, "os", SimpleNamespace(killpg=send))
    first = turns.Contender(1, lambda: seconds[1] == 2)
    second = turns.Contender(2, lambda: seconds[2] == 4, SimpleNamespace(value=0))
    turns.take_turns([first, second])
    # The seconds went to 1, 2, 1, 2, 2 and 2.
    assert first.own_time(102.5) - first.own_time(100.5) == 1
    assert second.own_time(105.5) - second.own_time(101.5) == 3
    assert second.paused.value == 2
