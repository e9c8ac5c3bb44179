import os
import subprocess
import sys
from urllib.request import urlopen

from tests.support import ROOT, serving


def test_the_wheel_runs_outside_the_checkout(tmp_path, georgia):
    def python(*arguments, **options):
        return subprocess.check_output([sys.executable, *map(str, arguments)], cwd=tmp_path, text=True, **options)

    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    python("-m", "zipfile", "--extract", wheel, tmp_path / "site")
    environment = {"PYTHONPATH": str(tmp_path / "site")}
    script = "from geoxai_app.settings import bundled; print(bundled('data'))"
    assert python("-c", script, env=os.environ | environment).startswith(str(tmp_path))
    with serving(cwd=tmp_path, **environment) as address:
        for path in ("", "study/georgia", "study/assets/map.js", "study/assets/basemap/lakes_50m.geojson"):
            assert urlopen(f"{address}/{path}").status == 200
        assert b"13121" in urlopen(f"{address}/data/georgia/geometry").read()
