"""One file per analysis: a study in, named tables and arrays out. Any Analysis defined in this folder is found."""

from importlib import import_module
from pkgutil import iter_modules

from geoxai_app.analyses.base import Analysis


def _in_running_order() -> dict[str, Analysis]:
    """By stage, each after those that it needs."""
    modules = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
    values = [value if isinstance(value, list) else [value] for module in modules for value in vars(module).values()]
    found = {item.name: item for value in values for item in value if isinstance(item, Analysis)}
    ordered: dict[str, Analysis] = {}

    def add(name: str) -> None:
        if name not in ordered:
            for need in (*found[name].needs, *found[name].uses):
                add(need)
            ordered[name] = found[name]

    for name in sorted(found, key=lambda name: found[name].stage):
        add(name)
    return ordered


ANALYSES = _in_running_order()
