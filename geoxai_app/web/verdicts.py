"""The top of the inspector: the site, and each model's prediction and verdict."""

from typing import Any

import numpy as np
from flask import get_template_attribute
from markupsafe import Markup

from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.figures import theme, wording
from geoxai_app.figures.formats import Formats
from geoxai_app.service import trust
from geoxai_app.service.explanation import Explanation, case_of, explain_site
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import out_of_range
from geoxai_app.sphere import degrees


def render(name: str, /, **context: Any) -> Markup:
    return get_template_attribute("inspector.html", name)(**context)


def site_heading(results: StudyResults, row: int) -> Markup:
    sites, formats = results.sites, Formats(results)
    return render(
        "site_heading",
        id=sites.ids[row],
        name=formats.site(row),
        split=", ".join(
            filter(
                None,
                [
                    f"{wording.SPLIT_NAMES[sites.splits[row]]} {results.study.site_noun}",
                    sites.table["type"].iat[row].lower(),
                ],
            )
        ),
        position=degrees(*sites.coordinates[row]),
        target=results.target.title,
        ratio=wording.ratio_line(results, row),
        few=sites.is_ratio and sites.table["few"].iat[row] in (True,),
        observed=formats.quantity(sites.observed[row]),
        original=formats.as_measured(sites.observed[row]),
    )


def verdict_card(results: StudyResults, explanation: Explanation, is_shown: bool) -> Markup:
    formats, model, changed = Formats(results), explanation.model, explanation.subject.changed
    card: dict[str, Any] = {"model": model, "label": wording.model_title(results, explanation), "shown": is_shown}
    details = [f"= {formats.as_measured(explanation.predicted)}"] if results.task.is_transformed else []
    if changed:
        before = explain_site(results, explanation.row, model, explanation.fitted).predicted
        details.append(f"{formats.change(explanation.predicted - before)} from {formats.value(before)}")
        card |= _what_if(results, explanation) | {"changed": True}
    else:
        error = results.task.errors(explanation.observed, explanation.predicted)
        details += [] if np.isnan(error) else [f"residual {formats.value(error, signed=True)}"]
        details.append(wording.basis(results, explanation))
    if case := case_of(results, explanation):
        verdict = wording.verdict(results, explanation, case)
        card |= {
            "case": case.label,
            "style": theme.CASE_STYLES.get(case.label),
            "warning": wording.no_skill(results, model),
        }
        card |= {"title": verdict.title, "meaning": verdict.meaning, "evidence": " ".join(verdict.evidence)}
    if trusted := trust.trust_in(results, explanation):
        card |= {"trust": wording.trust_lines(results, trusted), "outside": not trusted.applicable}
    else:
        card["pending"] = results.offers(INTERVALS(model)) and not results.has(INTERVALS(model))
    return render("verdict_card", card=card, predicted=formats.quantity(explanation.predicted), details=details)


def _what_if(results: StudyResults, explanation: Explanation) -> dict[str, Any]:
    predictors, formats, subject = results.study.predictors, Formats(results), explanation.subject
    beyond = ", ".join(predictors[j].label for j in out_of_range(results, subject))
    return {
        "title": "What if",
        "meaning": "The model's answer to other values, not the effect of changing them.",
        "warning": f"Beyond the training data: {beyond}." if beyond else "",
        "evidence": formats.changes(subject),
    }
