"""HTML pages that are one file and open offline."""

import json
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from goldenv.report import charts, tables

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("goldenv.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.policies["json.dumps_kwargs"] = {"separators": (",", ":")}


def study_page(study: Any) -> str:
    settings = {
        name: json.dumps(value)[:400]
        for name, value in study.setup["settings"].items()
        if value is not None
    }
    return _render("study.html", study=study, settings=settings)


def health_page(health: Any, subject: str) -> str:
    return _render("health.html", health=health, subject=subject)


def _render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(template).render(
        charts=charts, tables=tables, plotly=get_plotlyjs(), **values
    )
