import time
from statistics import median


def timed(work, repeats=1):
    """The median seconds, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return median(seconds), result


def report(label, ours, peer=None, theirs=None, note=""):
    ratio = f"{peer} {theirs:.3g} s, {theirs / ours:.1f}× faster" if peer else ""
    print(f"{label:<58}{ours:9.3g} s  {ratio} {note}".rstrip(), flush=True)
