"""The editor's form: what a request changes, and what is drawn in answer."""

from copy import deepcopy
from typing import Any

from flask import render_template, request
from markupsafe import Markup

from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.static_maps import preview_map
from geoxai_app.figures.wording import data_notices
from geoxai_app.inputs.tables import sheets_of
from geoxai_app.service.library import Choices, Library
from geoxai_app.service.merging import Change, changes, merged
from geoxai_app.web.choices import FURTHER_METHODS, OPTIONAL_ANALYSES, apply_form, drop_absent_columns, noting
from geoxai_app.web.differences import in_words

PREVIEW_ROWS = 6
DERIVING = ("mortality", "mobile", "buffers")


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
            targets = [target["column"] for target in draft.study.get("targets", [])]
            draft.study["predictors"] = [entry for entry in draft.study["predictors"] if entry["column"] not in targets]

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
        uploads = self._uploads()
        self._choices.saved, draft = current.saved, self._choices.draft
        with noting(self._problems):
            self._problems += apply_form(self._choices, form, uploads)
        if changes(shown.draft.study, current.draft.study):
            mine = draft.study
            draft.study, clashes = merged(shown.draft.study, current.draft.study, mine)
            self._elsewhere = changes(mine, draft.study)
            self._replaced = clashes if shown.saved == current.saved else [*current.replaced, *clashes]
        else:
            self._replaced = []
        self._complete()
        library.keep(self._name, self._choices)

        other_table = bool(uploads) or draft.data.get("sheet") != shown.draft.data.get("sheet")
        ticked = {entry["column"] for entry in draft.study.get("predictors", [])}
        self._redraw = other_table or bool(self._elsewhere or self._replaced)
        if "run" in form and not self._redraw and not self._problems:
            with noting(self._problems):
                library.finish(self._name, self._choices)
                return True
        self._redraw |= ticked != set(form.getlist("predictor"))
        return False

    def _uploads(self) -> dict[str, str]:
        """The saved files, by role."""
        files = {}
        for role in ("boundaries", "predict_at"):
            with noting(self._problems):
                if (upload := request.files.get(role)) and upload.filename:
                    files[role] = self._library.add_file(self._name, upload.filename, upload.stream)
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
        keeps_typing = problems and not ({"remove", "discard"} & set(request.form) or any(request.files.values()))
        shown: dict[str, Any] = {"reasons": {}}
        with noting(problems):
            shown["sheets"] = sheets_of(draft.files[draft.data["file"]])
            columns = draft.profile.columns
            shown["entries"] = {column: choices.predictor(column) for column in columns}
            shown["profile"] = draft.profile
            shown["rows"] = zip(*(column.text[:PREVIEW_ROWS] for column in columns.values()), strict=True)
            shown["other_sheets"] = sheets_of(draft.files[draft.data.get("predict_at") or draft.data["file"]])
            shown["boundaries"], shown["reasons"] = draft.boundaries, draft.left_out()
        with noting(problems):
            drawn, shown["where"], notices = draft.preview()
            shown["map"], shown["notices"] = Markup(preview_map(*drawn)), data_notices(notices, most=200)
        with noting(problems):
            draft.check_target()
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
            used=[entry["column"] for entry in draft.study.get("predictors", [])],
            analyses=OPTIONAL_ANALYSES,
            methods=FURTHER_METHODS,
            problems=dict.fromkeys(problems),
            typed=request.form if keeps_typing else {},
            **shown,
        )
