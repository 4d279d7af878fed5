"""HTML pages that are one file and open offline."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import jinja2
from plotly.offline import get_plotlyjs

from goldenv.report import charts, sentences, sweep_charts, tables

if TYPE_CHECKING:
    from goldenv.monitoring.health import Health
    from goldenv.study.findings import Findings

LONGEST_SETTING = 400
"""In characters. A series of cash rates would fill the page."""

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("goldenv.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def study_page(study: Findings) -> str:
    """The text of `report.html`."""
    settings = {
        name: json.dumps(value)[:LONGEST_SETTING]
        for name, value in study.setup["settings"].items()
        if value is not None
    }
    return _render("study.html", study=study, settings=settings)


def health_page(health: Health, subject: str) -> str:
    """The monitor's page. `subject` says what was monitored."""
    return _render("health.html", health=health, subject=subject)


def _render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(
        charts=charts,
        sentences=sentences,
        sweep_charts=sweep_charts,
        tables=tables,
        plotly=get_plotlyjs(),
        **values,
    )
