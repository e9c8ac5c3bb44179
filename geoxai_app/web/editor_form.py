"""The editor's form: what a request changes, and what is drawn in answer."""

from contextlib import suppress
from copy import deepcopy
from typing import Any

from flask import render_template, request
from markupsafe import Markup

from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.notices import data_notices, data_warnings
from geoxai_app.figures.preview_map import preview_map
from geoxai_app.inputs.dates import AmbiguousDates
from geoxai_app.inputs.encodings import ENCODINGS
from geoxai_app.inputs.limits import is_raster
from geoxai_app.inputs.numbers import UNSURE
from geoxai_app.inputs.tables import sheets_of
from geoxai_app.service.library import Choices, Library
from geoxai_app.service.merging import Change, changes, merged
from geoxai_app.study.calendar import CALENDAR
from geoxai_app.study.crs_choices import country_shapes
from geoxai_app.study.locations import CrsNeeded
from geoxai_app.study.previewing import preview
from geoxai_app.web.choices import FURTHER_METHODS, OPTIONAL_ANALYSES, apply_form, drop_absent_columns, noting
from geoxai_app.web.differences import in_words
from geoxai_app.web.layer_choices import described_layers

PREVIEW_ROWS = 6
LAYOUT = ("sheet", "header_row", "encoding")
FORMER_TARGET = "It was the target. Tick it only if it is known where you predict"
DERIVING = ("mortality", "mobile")


class EditorForm:
    """One request's work on a study. Make it, and call `receive`, while holding the study's lock."""

    def __init__(self, library: Library, name: str) -> None:
        self._library, self._name = library, name
        self._choices = library.choices(name)
        self._problems: list[str] = []
        self._elsewhere: list[Change] = []  # what others changed since the form was drawn
        self._replaced = self._choices.replaced
        self._redraw = False  # whether the page's fields no longer show the choices
        draft = self._choices.draft
        if derived := next((table for table in DERIVING if table in draft.study), None):
            raise GeoXAIError(f"The form cannot show its [{derived}] table.")
        if "file" not in draft.data:
            raise GeoXAIError("The form cannot show a study that is made by a recipe.")
        self._complete()

    def _complete(self) -> None:
        draft = self._choices.draft
        with noting(self._problems):
            if absent := drop_absent_columns(draft):
                self._problems.append(
                    f"The table does not have these columns, so they are left out: {', '.join(absent)}."
                )
            draft.complete()
            if not self._is_saved_target():
                draft.guess_task()
            targets = [target["column"] for target in draft.study.get("targets", [])]
            draft.study["predictors"] = [entry for entry in draft.study["predictors"] if entry["column"] not in targets]

    def _is_saved_target(self) -> bool:
        """A study file that models a column as a number goes on doing so, unless the user says otherwise."""
        return self._choices.is_saved_target(self._choices.draft.target)

    def _task_question(self) -> str:
        with suppress(GeoXAIError):  # a table that cannot be read is reported elsewhere
            return self._choices.draft.task_question()
        return ""

    def receive(self) -> bool:
        """Keeps the form's changes. Returns whether the study is saved and may run."""
        form, current, library = request.form, self._choices, self._library
        try:
            shown = library.shown_in_form(self._name, form["version"]) if "version" in form else deepcopy(current)
        except GeoXAIError as error:
            self._problems, self._redraw = [str(error)], True
            return False
        if "discard" in form:
            self._discard(shown)
            return False

        self._choices, self._problems = deepcopy(shown), []
        uploads, layers = self._uploads(), self._layer_uploads()
        self._choices.saved, draft = current.saved, self._choices.draft
        with noting(self._problems):
            self._problems += apply_form(self._choices, form, uploads, layers)
        if changes(shown.draft.study, current.draft.study):
            mine = draft.study
            draft.study, clashes = merged(shown.draft.study, current.draft.study, mine)
            self._elsewhere = changes(mine, draft.study)
            self._replaced = clashes if shown.saved == current.saved else [*current.replaced, *clashes]
        else:
            self._replaced = []
        self._complete()
        library.keep(self._name, self._choices)

        other_table = bool(uploads or layers) or any(
            (draft.data.get(key) or "") != (shown.draft.data.get(key) or "") for key in LAYOUT
        )
        ticked = {entry["column"] for entry in draft.study.get("predictors", [])}
        self._redraw = other_table or bool(self._elsewhere or self._replaced)
        is_settled = self._is_saved_target() or not self._task_question()
        if "run" in form and is_settled and not self._redraw and not self._problems:
            with noting(self._problems):
                library.finish(self._name, self._choices)
                return True
        self._redraw |= ticked != set(form.getlist("predictor"))
        return False

    def _uploads(self) -> dict[str, str]:
        """The saved files, by role."""
        files = {}
        for role in ("file", "boundaries", "predict_at", "outline"):
            with noting(self._problems):
                if (upload := request.files.get(role)) and upload.filename:
                    if is_raster(upload.filename):
                        raise GeoXAIError(f"{upload.filename} is a raster. Add it under “Rasters and layers”.")
                    files[role] = self._library.add_file(self._name, upload.filename, upload.stream)
        return files

    def _layer_uploads(self) -> list[str]:
        files = []
        for upload in request.files.getlist("layers"):
            with noting(self._problems):
                if upload.filename:
                    files.append(self._library.add_file(self._name, upload.filename, upload.stream))
        return files

    def _discard(self, shown: Choices) -> None:
        """Never another editor's changes that this one has not seen."""
        self._elsewhere, self._redraw = changes(shown.draft.study, self._choices.draft.study), True
        if not self._elsewhere:
            self._library.discard(self._name, self._choices)
            self._choices, self._problems, self._replaced = self._library.choices(self._name), [], []
            self._complete()

    def page(self) -> str:
        """As much of the form as the choices so far allow."""
        choices, draft, problems = self._choices, self._choices.draft, self._problems
        keeps_typing = problems and not (
            {"remove", "discard", "layer_action"} & set(request.form) or any(request.files.values())
        )
        shown = self._table() | self._preview() | described_layers(draft)
        if (question := self._task_question()) and not self._is_saved_target():
            problems.append(f"{question} Choose which under “Predict it as”.")
        return render_template(
            "editor.html",
            title=draft.study.get("title"),
            name=self._name,
            version=self._library.record_form(self._name, choices),
            redraw=self._redraw,
            saved=choices.saved is not None,
            unsaved=[in_words(change) for change in choices.unsaved()],
            elsewhere=[in_words(change) for change in self._elsewhere],
            replaced=[in_words(change) for change in self._replaced],
            study=draft.study,
            data=draft.data,
            target=(draft.study.get("targets") or [{}])[0],
            undecided=bool(question),
            used=[entry["column"] for entry in draft.study.get("predictors", [])],
            analyses=OPTIONAL_ANALYSES,
            encodings=ENCODINGS,
            methods=FURTHER_METHODS,
            problems=dict.fromkeys(problems),
            typed=request.form if keeps_typing else {},
            **shown,
        )

    def _table(self) -> dict[str, Any]:
        """What the fields offer."""
        choices, draft, data = self._choices, self._choices.draft, self._choices.draft.data
        shown: dict[str, Any] = {"reasons": {}, "read": {}, "bands": {}}
        with noting(self._problems):
            shown["sheets"] = sheets_of(draft.files[data["file"]])
            profile, columns = draft.profile, draft.profile.columns
            shown["entries"] = {column: choices.predictor(column) for column in columns}
            shown["profile"], shown["read"] = profile, profile.table.attrs
            shown["classes"] = draft.target_classes()
            shown["rows"] = zip(*(column.text[:PREVIEW_ROWS] for column in columns.values()), strict=True)
            shown["asks_decimal"] = UNSURE in profile.table.attrs["other_decimals"].values()
            shown["other_sheets"] = sheets_of(draft.files[data.get("predict_at") or data["file"]])
            shown["layers"] = sheets_of(draft.files[data["boundaries"]]) if data.get("boundaries") else []
            shown["bands"] = {name: band for name, band in draft.bands.items() if name not in columns}
            shown["entries"] |= {name: choices.predictor(name) for name in shown["bands"]}
            shown["boundaries"], shown["second"] = draft.boundaries, draft.second
            used = {entry["column"] for entry in draft.study.get("predictors", [])}
            shown["reasons"] = draft.left_out() | dict.fromkeys(set(choices.former_targets) - used, FORMER_TARGET)
            if shown["second"] and UNSURE in shown["second"].table.attrs["other_decimals"].values():
                shown["asks_decimal"] = True
            if data.get("time"):
                try:
                    suited = {*draft.calendar(), *(data.get("calendar") or ())}
                    shown["calendar"] = {name: entry["label"] for name, entry in CALENDAR.items() if name in suited}
                except AmbiguousDates:
                    shown["asks_order"] = True
        return shown

    def _preview(self) -> dict[str, Any]:
        draft, country, shown = self._choices.draft, self._choices.country, dict[str, Any]()
        with noting(self._problems):
            try:
                drawn = preview(draft, self._problems)
            except CrsNeeded:
                shown["countries"] = list(country_shapes())
                raise
            warnings = data_warnings(drawn.notices)
            notices = data_notices(drawn.notices, most=200)[len(warnings) :]
            shown |= {"preview": drawn, "map": Markup(preview_map(drawn)), "warnings": warnings, "notices": notices}
        if country:
            with noting(self._problems):
                shown["countries"], shown["country"] = list(country_shapes()), country
                shown["crs_choices"] = draft.crs_choices(country)
                if not shown["crs_choices"]:  # the rows no longer need one
                    del shown["countries"]
        return shown
