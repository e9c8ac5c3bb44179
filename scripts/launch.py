"""Installs GeoXAI into .venv, then runs it. Needs only Python.

python3 scripts/launch.py serve [OPTIONS]   any geoxai command
python3 scripts/launch.py test [OPTIONS]    the tests; options go to pytest
python3 scripts/launch.py check             ruff, mypy, the import rule, ESLint and tsc (these two need Node.js)
python3 scripts/launch.py wheels            whether GeoXAI installs on each platform without a compiler
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
CHECKS = (["ruff", "check", "."], ["ruff", "format", "--check", "."], ["mypy"], ["lint-imports"])


def run(program: str, *arguments: str, folder: Path | None = ROOT) -> int:
    return subprocess.call([str(PROGRAMS / program), *arguments], cwd=folder)


def install(requirement: str, *options: str) -> None:
    """Installs again only when the project's dependencies may have changed."""
    stamp = ENVIRONMENT / hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + requirement.encode()).hexdigest()
    if stamp.exists():
        return
    print("Installing into .venv. This takes a few minutes, once.", file=sys.stderr)
    if not shutil.which("pip", path=PROGRAMS):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    if run("python", "-m", "pip", "install", "--quiet", "--prefer-binary", *options, "--editable", requirement):
        sys.exit("The installation failed. See pip's message above.")
    stamp.touch()


def check_javascript() -> int:
    npm = shutil.which("npm")
    if not npm:
        sys.exit("Checking the JavaScript needs Node.js 18.18 or later, with npm.")
    stamp = ROOT / "node_modules" / hashlib.sha256((ROOT / "package.json").read_bytes()).hexdigest()
    if not stamp.exists():
        if subprocess.call([npm, "install", "--no-package-lock", "--ignore-scripts", "--loglevel=error"], cwd=ROOT):
            sys.exit("The installation failed. See npm's message above.")
        stamp.touch()
    return max(subprocess.call([npm, "run", "--silent", script], cwd=ROOT) for script in ("lint", "types"))


def main(arguments: list[str]) -> int:
    if arguments[:1] not in (["test"], ["check"], ["wheels"]):
        install(".", "--no-compile")  # Python then compiles only the few modules that are used
        return run("geoxai", *arguments, folder=None)
    install(".[test]")
    if arguments[0] == "check":
        return max(*(run(*check) for check in CHECKS), check_javascript())
    if arguments[0] == "wheels":
        return run("python", "scripts/check_wheels.py")
    if not shutil.which("chromium"):
        run("playwright", "install", "chromium")  # if this fails, the browser tests say so
    return run("pytest", "--numprocesses", "2", "--dist", "worksteal", *arguments[1:])


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("GeoXAI needs Python 3.11 or later.")
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
