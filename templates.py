"""HTML templates, in which users' text stays text."""

from pathlib import Path

import jinja2


def template(path: Path) -> jinja2.Template:
    """It can include the files beside it."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(path.parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(path.name)
