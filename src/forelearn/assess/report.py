"""One HTML page that needs no other file and runs no script."""

import base64
import io

import matplotlib as mpl
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

from forelearn.assess import charts
from forelearn.assess.assessment import Assessment
from forelearn.assess.comparison import NAMES
from forelearn.assess.summary import Summary, held_out_sentence, show_risk
from forelearn.figures.style import styled
from forelearn.tables.times import show_duration


def render_report(assessment: Assessment, summary: Summary) -> str:
    # Without a fixed salt, the same chart would get other element ids each time.
    with styled(), mpl.rc_context({"svg.hashsalt": "forelearn"}):
        images = {"pattern": _data_url(charts.pattern(assessment))}
        if summary["cutoffs"]:
            images["cutoff"] = _data_url(charts.risk_by_cutoff(summary))
            images["horizon"] = _data_url(charts.risk_by_horizon(summary))
    environment = Environment(
        loader=PackageLoader("forelearn.assess", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["risk"] = lambda risk: show_risk(risk, summary["loss"])
    environment.filters["duration"] = lambda t: show_duration(t, assessment.table.times.dated)
    return environment.get_template("report.html.jinja").render(
        summary, images=images, names=NAMES, held_out=held_out_sentence(summary)
    )


def _data_url(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()
