"""The Jinja2 environment of reports and scaffolds, and text made safe for Markdown."""

import re
from functools import cache
from typing import Any

from lanerunner.reports.common import printable
from lanerunner.units import plural, show_duration


def markdown_text(text: str) -> str:
    """For one line of prose or a table's cell. An underscore inside a word, and a lone $, mean nothing and stay."""
    escaped = re.sub(
        r"\$(?=.*\$)|[\\`*\[\]|~#@]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text).replace("\n", " ")
    )
    return escaped.replace("&", "&amp;").replace("<", "&lt;")


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}text\n{printable(text)}\n{fence}"


@cache
def _environment(package: str) -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=jinja2.select_autoescape(["html.j2"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(duration=show_duration, plural=plural, md=markdown_text, fenced=fenced)
    return environment


def fill(package: str, template: str, **values: Any) -> str:
    """Render one of the templates in a package's `templates` folder."""
    return printable(_environment(package).get_template(template).render(**values))
