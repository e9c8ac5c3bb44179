"""The top of the inspector: the site, and each model's prediction and verdict."""

from typing import Any

from flask import get_template_attribute
from markupsafe import Markup

from geoxai_app.analyses.families import step_name
from geoxai_app.figures import theme, wording
from geoxai_app.figures.formats import Formats
from geoxai_app.service import trust
from geoxai_app.service.explanation import Attribution, Explanation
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


def verdict_card(results: StudyResults, found: Attribution, shown: str) -> Markup:
    formats, model = Formats(results), found.model
    card: dict[str, Any] = {"model": model, "shown": shown, "changed": bool(found.subject.changed)}
    details = [f"= {formats.as_measured(found.predicted)}"] if results.target.log else []
    if found.subject.changed:
        before = results.predicted(model)[found.row]
        details.append(f"{formats.change(found.predicted - before)} from {formats.value(before)}")
        card |= _what_if(results, found)
    else:
        details += [f"residual {formats.value(found.residual, signed=True)}"] * (found.residual == found.residual)
        details.append(wording.basis(results, found))
    if isinstance(found, Explanation):
        verdict = wording.verdict(results, found)
        card |= {
            "case": found.case,
            "style": theme.CASE_STYLES.get(found.case),
            "warning": wording.no_skill(results, model),
        }
        card |= {"title": verdict.title, "meaning": verdict.meaning, "evidence": " ".join(verdict.evidence)}
    if model == "own":
        card["evidence"] = (
            "Cases, intervals and applicability need refitting a model, so they are shown only for GeoXAI's forest and "
            f"network below.{'' if results.sites.has_split else ' With no split given, yours has no held-out score.'}"
        )
    elif trusted := trust.trust_in(results, found):
        card |= {"trust": wording.trust_lines(results, trusted), "outside": not trusted.applicable}
    else:
        card["pending"] = results.offers(step_name(model, "intervals"))
    return render("verdict_card", card=card, predicted=formats.quantity(found.predicted), details=details)


def _what_if(results: StudyResults, found: Attribution) -> dict[str, str]:
    predictors, formats, asked = results.study.predictors, Formats(results), found.subject
    beyond = ", ".join(predictors[j].label for j in out_of_range(results, asked))
    return {
        "title": "What if",
        "meaning": "The model's answer to other values, not the effect of changing them.",
        "warning": f"Beyond the training data: {beyond}." if beyond else "",
        "evidence": formats.changes(asked),
    }
