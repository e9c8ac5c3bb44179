import ast
import sys
import tomllib
from importlib.metadata import packages_distributions

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support import ROOT

USERS_OWN = {"xgboost", "lightgbm", "catboost", "IPython"}  # imported only when the user already has them


def imported_by(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.split(".")[0]


def test_every_imported_package_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    requirements = [*project["dependencies"], *project["optional-dependencies"]["dask"]]
    declared = {canonicalize_name(Requirement(line).name) for line in requirements}
    imported = {name for path in [ROOT / "app.py", *ROOT.glob("geoxai_app/**/*.py")] for name in imported_by(path)}
    providers = packages_distributions()
    others = imported - {"geoxai_app", *sys.stdlib_module_names, *USERS_OWN}
    assert {name for name in others if not declared & set(map(canonicalize_name, providers.get(name, [name])))} == set()
