"""The page as one HTML file, which may run its own script and style and nothing else."""

import hashlib
import re
from base64 import b64encode
from collections.abc import Iterator
from pathlib import Path
from string import Template

import msgspec

from mrkube.model.report import PAGE_MARK
from mrkube.page.snapshot import Snapshot

_FILES = Path(__file__).with_name("static")
_SCRIPTS = (
    "text.js",
    "graph.js",
    "timeline.js",
    "time.js",
    "parts.js",
    "sections.js",
    "patch.js",
    "main.js",
)


def render(snapshot: Snapshot, live: bool = False) -> bytes:
    style = _read("page.css")
    script = "\n".join(map(_read, _SCRIPTS))
    policy = [
        "default-src 'none'",
        f"script-src {_allow(script)}",
        f"style-src {_allow(style)}",
        "img-src data:",  # the icon, which a browser would otherwise ask for
        "base-uri 'none'",
        "form-action 'none'",
        "require-trusted-types-for 'script'",  # no text can be parsed as HTML
        *(["connect-src 'self'"] if live else []),
    ]
    html = Template(_read("page.html")).substitute(
        policy="; ".join(policy),
        style=style,
        script=script,
        mode="live" if live else "saved",
        # Only a `<` can end a script element, or open a comment in it.
        snapshot=msgspec.json.encode(snapshot).decode().replace("<", "\\u003c"),
    )
    return PAGE_MARK + html.encode()


def snapshots_in(pages: bytes) -> Iterator[Snapshot]:
    for data in re.findall(rb'<script id="snapshot" type="application/json">([^<]*)<', pages):
        yield msgspec.json.decode(data, type=Snapshot)


def _read(name: str) -> str:
    return (_FILES / name).read_text(encoding="utf-8")


def _allow(source: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
