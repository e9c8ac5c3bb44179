"""A write that fails gives one message, and leaves the file that was there."""

import signal
from contextlib import contextmanager

import pytest

from geoxai_app.errors import GeoXAIError
from geoxai_app.web.export import export
from geoxai_app.web.offline import document

resource = pytest.importorskip("resource")


@contextmanager
def disk_full_after(size):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("kind", ["csv", "gpkg", "html", "svg", "txt"])
def test_a_disk_that_fills_at_any_point_leaves_the_old_file(georgia, tmp_path, kind, monkeypatch):
    monkeypatch.setattr(document, "dashboard_html", lambda *_, **__: ("<p>Slow to make</p>" * 10_000, ""))
    export(georgia, path := tmp_path / f"sites.{kind}")
    old = path.read_bytes()
    for size in (0, len(old) // 2, len(old) - 20_000, len(old) - 5000) if kind == "gpkg" else (len(old) // 2,):
        with pytest.raises(GeoXAIError, match=f"sites.{kind} could not be written"), disk_full_after(size):
            export(georgia, path)
        assert path.read_bytes() == old and list(tmp_path.iterdir()) == [path]


def test_a_folder_in_the_way_is_named(georgia, tmp_path):
    (path := tmp_path / "sites.csv").mkdir()
    with pytest.raises(GeoXAIError, match=r"sites\.csv could not be written \(Is a directory\)"):
        export(georgia, path)
