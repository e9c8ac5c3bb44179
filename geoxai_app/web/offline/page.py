"""The live study page, run without a server: its scripts, its files, and its parts' answers."""

import posixpath
import re
from base64 import b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from dash import dcc, no_update
from plotly.offline import get_plotlyjs

from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.results import StudyResults
from geoxai_app.settings import bundled
from geoxai_app.web.routes import STUDY_PREFIX, add_routes
from geoxai_app.web.study_page import study_app
from geoxai_app.web.templating import templated_app
from geoxai_app.web.view import View

Part = dict[str, Any]  # as study_page describes it to the browser
Answer = dict[str, Any]  # values by "id.property"

NOWHERE = "file:///study/assets/modules/"  # where the modules believe that they are
UNUSED_SCRIPTS = "dash_table|mathjax|highlight|upload"
BASEMAP = ("countries_50m", "lakes_50m", "admin1_lines_50m")
FILE_TYPES = {"fonts/inter.woff2": "font/woff2", "logo.svg": "image/svg+xml"}


def data_address(asset: str) -> str:
    return f"data:{FILE_TYPES[asset]};base64,{b64encode((bundled('assets') / asset).read_bytes()).decode()}"


def styles() -> str:
    sheets = [*sorted(bundled("assets").glob("*.css")), *sorted(bundled("assets").glob("offline/*.css"))]
    joined = "\n".join(path.read_text("utf-8") for path in sheets)
    return joined.replace("fonts/inter.woff2", data_address("fonts/inter.woff2"))


def modules() -> dict[str, str]:
    """By name. They import each other by those names, which an import map resolves."""
    assets, named = bundled("assets"), {}
    for path in sorted([*assets.glob("modules/**/*.js"), *assets.glob("offline/*.js")]):
        name = path.relative_to(assets).as_posix()

        def by_name(match: re.Match[str], folder: str = posixpath.dirname(name)) -> str:
            return f'{match[1]} "{posixpath.normpath(posixpath.join(folder, match[2]))}"'

        source = re.sub(r'\b(from|import) "(\.[^"]+)"', by_name, path.read_text("utf-8"))
        named[name] = source.replace("import.meta.url", f'"{NOWHERE}"')
    return named


class _OneStudy(Catalogue):
    """It names no other study, and does not read the study's files again for each answer."""

    def __init__(self, results: StudyResults) -> None:
        super().__init__([results.path], replace(results.settings, prefix="/", password="", key="", public=True))
        self._results = results

    def open(self, name: str, target: str | None = None) -> StudyResults:
        return self._results


class Page:
    def __init__(self, results: StudyResults) -> None:
        self.results, catalogue = results, _OneStudy(results)
        self.server = templated_app(catalogue.settings)
        self.server.jinja_env.globals |= {"in_file": True, "logo": data_address("logo.svg")}
        self.server.config["COMPRESS_REGISTER"] = False
        add_routes(self.server, catalogue)
        self._app = study_app(self.server, catalogue)
        self.layout = self._app.layout
        self.setup: dict[str, Any] = self.layout["setup"].data
        self.parts: list[Part] = [
            part
            for part in self.setup["parts"]
            if part["callback"] and results.offers(*filter(None, [part["only_with"]]))
        ]

    def part(self, name: str) -> Part:
        return next(part for part in self.parts if part["id"] == name)

    @contextmanager
    def open(self) -> Iterator[None]:
        """Answers are given only within this."""
        with self.server.test_request_context():
            yield

    def answer(self, part: Part, view: View) -> Answer:
        callback = self._app.callback_map[part["callback"]["output"]]
        told = {key: value for key, value in asdict(view).items() if key in (*part["keys"], *part["unwatched"])}
        values = callback["callback"].__wrapped__(told | {"study": self.results.name, "target": view.target})
        outputs, indices = callback["output"], callback["outputs_indices"]
        if not isinstance(outputs, list):
            return {str(outputs): values}
        positions = indices.items() if isinstance(indices, dict) else enumerate(indices)
        return {str(outputs[index]): values[key] for key, index in positions if values[key] is not no_update}

    def _get(self, path: str) -> str:
        with self.server.test_client().get(path) as response:
            return response.get_data(as_text=True)

    def files(self) -> dict[str, str]:
        """What the page fetches, by the end of its address."""
        paths = [f"{STUDY_PREFIX}_dash-{name}" for name in ("layout", "dependencies")]
        paths += [f"{STUDY_PREFIX}assets/basemap/{name}.geojson" for name in BASEMAP]
        paths += [f"/data/{self.results.name}/{name}" for name in ("geometry", "towns")]
        return {posixpath.basename(path): self._get(path) for path in paths}

    def scripts(self) -> tuple[str, list[str]]:
        """Dash's settings, and the scripts that come before the page's own modules."""
        index = self._get(f"{STUDY_PREFIX}{self.results.name}")
        tags = re.findall(r"<script([^>]*)>(.*?)</script>", index, re.DOTALL)
        settings = next(text for attributes, text in tags if "_dash-config" in attributes)
        scripts = [get_plotlyjs()]
        for attributes, text in tags:
            if not re.search(f"_dash-config|module|{UNUSED_SCRIPTS}", attributes):
                address = re.search(r'src="([^"]+)"', attributes)
                scripts.append(self._get(address[1]) if address else text)
        late = sorted(Path(dcc.__file__).parent.glob("async-*.js"))  # Dash would fetch these when it first needs them
        scripts += [path.read_text("utf-8") for path in late if not re.search(UNUSED_SCRIPTS, path.name)]
        return settings, [re.sub(r"//# sourceMappingURL=\S+\s*$", "", script) for script in scripts]
