"""A slider that holds one key of the view."""

from dash import dcc, html

from geoxai_app.web.blocks import Control


def slider(label: str, key: str, value: float, low: float, high: float, step: float) -> Control:
    """With no box to type in: Dash's shows a number beyond the range as the range's end, but does not send it."""
    control = dcc.Slider(
        low,
        high,
        step,
        value=value,
        marks=None,
        id={"view": key},
        updatemode="drag",
        allow_direct_input=False,
        tooltip={"always_visible": True, "placement": "bottom"},
    )
    return Control(html.Div([html.Span(label), control], className="choice", role="group", **{"aria-label": label}))  # type: ignore[arg-type]
