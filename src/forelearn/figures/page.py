"""Report pages: each is one HTML file that needs no other file and runs no script."""

import base64
import io
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
lazy from matplotlib.figure import Figure

FRAME = Path(__file__).with_name("page.html.jinja")


def render_page(
    template: Path, values: Mapping[str, Any], filters: Mapping[str, Callable] | None = None
) -> str:
    """Fill a template that extends `page.html.jinja`. Every value is escaped."""
    loader = FileSystemLoader([template.parent, FRAME.parent])
    environment = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    environment.filters.update(filters or {})
    return environment.get_template(template.name).render(values)


def data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def svg_url(figure: Figure) -> str:
    from matplotlib import rc_context

    buffer = io.BytesIO()
    # Without a fixed salt, the same chart would get other element ids each time.
    with rc_context({"svg.hashsalt": "forelearn", "figure.constrained_layout.use": False}):
        if layout := figure.get_layout_engine():
            # Left to `savefig`, solving the layout would cost a whole drawing more.
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return data_url(buffer.getvalue(), "image/svg+xml")
