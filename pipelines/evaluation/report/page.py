"""The report's page: one file that loads nothing, and runs no script but its own."""

from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from .. import formats
from ..figures import Figures
from ..outcomes import CAUSES, CHANGES
from ..summary import named_figures
from . import plots

_FOLDER = Path(__file__).parent


def render_page(metrics: Figures, listing: dict[str, Any]) -> str:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    shown = (formats.percent, formats.points, formats.bounds, formats.p_value, formats.verdict)
    environment.filters |= {each.__name__: each for each in shown}
    environment.filters |= {"count": "{:,.0f}".format, "label": _label}
    script, style = ((_FOLDER / name).read_text("utf-8") for name in ("page.js", "page.css"))
    labels = {key: _label(key) for key in CAUSES | CHANGES}
    return environment.get_template("page.html.jinja").render(
        metrics=metrics,
        panels=named_figures(metrics),
        plots=plots,
        causes=CAUSES,
        changes=CHANGES,
        data={**listing, "sets": list(metrics["sets"]), "labels": labels},
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        style=style,
    )


def _label(key: str) -> str:
    return key.replace("_", " ").capitalize().replace(" nil", " NIL")
