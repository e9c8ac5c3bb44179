"""Checks that every runtime dependency, direct or not, has a wheel for each platform. Nothing is installed."""

import os
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1] / "pyproject.toml"
PYTHONS = ("3.11", "3.13")  # the oldest, and the newest for which numba has wheels on Intel Macs
PLATFORMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "x86_64-apple-darwin",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
)
MACOS = "15.0"  # the oldest for which rasterio has wheels on both chips
PAUSES = (5, 20)  # seconds before each further try, as an index may fail for a moment


def resolve(python: str, platform: str, *options: str) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "uv", "pip", "compile", str(PROJECT), "--quiet", "--system-certs", *options]
    command += ["--only-binary", ":all:", "--python-version", python, "--python-platform", platform]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": MACOS, "UV_PYTHON_DOWNLOADS": "never"}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def main() -> int:
    for python, platform in product(PYTHONS, PLATFORMS):
        resolution = resolve(python, platform)
        for pause in PAUSES:
            if resolution.returncode:
                time.sleep(pause)
                resolution = resolve(python, platform, "--refresh")
        if resolution.returncode:
            print(f"Python {python} on {platform}: no set of wheels was found.\n{resolution.stderr}", file=sys.stderr)
            return 1
        print(f"Python {python} on {platform}: {resolution.stdout.count('==')} wheels")
    return 0


if __name__ == "__main__":
    sys.exit(main())
