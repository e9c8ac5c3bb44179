"""Work shared among threads."""

import threading
import time

import pytest

from geoxai_app.threads import map_threads, spread


def test_outputs_keep_their_order_and_progress_comes_from_the_caller():
    reports = []

    def slow_square(number):
        time.sleep(0.002 * (number % 3))
        return sum(map_threads(lambda _: number, range(number)))

    squares = map_threads(slow_square, range(9), lambda done: reports.append((done, threading.get_ident())), threads=4)
    assert squares == [number**2 for number in range(9)]
    assert reports == [(done / 9, threading.get_ident()) for done in range(1, 10)]


def test_items_run_side_by_side():
    meeting = threading.Barrier(3, timeout=20)
    assert sorted(map_threads(lambda _: meeting.wait(), range(3), threads=3)) == [0, 1, 2]


@pytest.mark.parametrize("failing", ["work", "progress"])
def test_after_a_failure_nothing_is_left_running(failing):
    started, ended = [], []

    def work(number):
        started.append(number)
        time.sleep(0.005)
        ended.append(number)
        return 1 / (failing != "work" or number != 2)

    with pytest.raises(ZeroDivisionError):
        map_threads(work, range(2000), lambda _: 1 / (failing != "progress"), threads=3)
    assert sorted(started) == sorted(ended) and len(started) < 2000


@pytest.mark.parametrize("threads", [1, 3])
def test_once_told_to_stop_it_hands_over_all_that_it_began(threads):
    started = []
    outputs = list(spread(lambda k: started.append(k) or k, range(50), threads=threads, stop=lambda: len(started) > 4))
    assert outputs == sorted(started) and 4 < len(outputs) < 50
    assert list(spread(str, range(5), threads=threads, stop=lambda: True)) == ["0"]
