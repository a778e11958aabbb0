"""What a session's page and the project's share: one HTML file that needs no network.

The parts are in page/, and those of just one of the two in a folder below it.
"""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from importlib.resources import files
from typing import Any

import orjson
from jinja2 import Environment, FunctionLoader

from seqthink.domain.card import Card
from seqthink.domain.projects import ProjectMark
from seqthink.domain.redaction import MARK
from seqthink.domain.steps import LINKS, MAIN, Source
from seqthink.domain.text import STEERING_RANGES, by_person
from seqthink.exporting.wording import cite, labelled_lists

_SHARED_SCRIPTS = ("dom", "address", "search", "step", "frame")
# `<` could end the script element. The others could steer a terminal that shows the file.
_UNSAFE_IN_PAGE = re.compile(f"[<{STEERING_RANGES}]")
# Without a user name, which could make one host look like another.
_WEB_ADDRESS = re.compile(r"https?://[\w.:-]+(?:[/?#][!-~]*)?", re.ASCII)


def assemble(folder: str, scripts: Sequence[str], data: Mapping[str, Any], **values: Any) -> str:
    """The page in that folder. Its scripts get `data`, and its template gets `values`."""
    names = [*_SHARED_SCRIPTS, *(f"{folder}/{name}" for name in scripts)]
    script = "\n".join(['"use strict";', *(_part(f"{name}.js") for name in names)])
    style = "".join(map(_part, ("page.css", f"{folder}/page.css", "devices.css")))
    verbs = {name: link.verbs for name, link in LINKS.items()}
    encoded = orjson.dumps({**data, "verbs": verbs}).decode()
    jinja = Environment(loader=FunctionLoader(_part), autoescape=True, keep_trailing_newline=True)
    return jinja.get_template(f"{folder}/page.html").render(
        data=_UNSAFE_IN_PAGE.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded),
        script=script,
        script_hash=_digest(script),
        style=style,
        style_hash=_digest(style),
        **values,
    )


def step_data(card: Card, project: ProjectMark | None, **more: Any) -> dict[str, Any]:
    """A step as the scripts read it. What is empty is left out."""
    step = card.step
    optional = {
        "branch": step.branch if step.branch != MAIN else None,
        "stage": step.stage,
        "pinned": step.pinned or None,
        "person": step.person and by_person(step.person),
        "shared": card.origin if step.is_foreign else None,
        "applies": card.whereabouts,
        "links": step.links(),
        "merges": step.merges,
        "abandons": step.abandons,
        "sources": [source_data(source, project) for source in step.sources],
        "lists": labelled_lists(step),
        "confidence": step.confidence,
        **more,
    }
    given = {name: value for name, value in optional.items() if value or value == 0}
    return {"id": step.id, "kind": card.kind, "text": step.text, "at": step.at, **given}


def source_data(source: Source, project: ProjectMark | None) -> dict[str, str]:
    shown = cite(source, project)
    if _WEB_ADDRESS.fullmatch(source["uri"]) and MARK not in source["uri"]:
        shown = shown._replace(url=source["uri"])
    return {name: value for name, value in shown._asdict().items() if value}


def _part(name: str) -> str:
    return files("seqthink.exporting").joinpath(f"page/{name}").read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return b64encode(sha256(text.encode()).digest()).decode()
