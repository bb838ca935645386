"""The manual's code blocks, and a reader who types them in. CONTRIBUTING.md has their marks."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

PROJECT = Path(__file__).parents[2]
PAGES = sorted([*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md")])


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    marks: dict[str, str]
    text: str

    def commands(self):
        """Each with what it should print, if the block shows that."""
        if self.language == "console":
            return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", self.text, re.MULTILINE)
        return [(self.text, None)] if self.language == "sh" else []


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def blocks(*pages):
    for page in pages:
        for token in tokens(page):
            if token.type == "fence":
                language, *words = token.info.split() or [""]
                marks = dict(word.partition("=")[::2] for word in words)
                yield Block(f"{page.name}:{token.map[0] + 1}", language, marks, token.content)


def shell(script, folder, programs=Path(sys.executable).parent, **env):
    """Returns what it prints. `programs` is as if activated."""
    env = {**os.environ, "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}", **env}
    call = ["bash", "-euo", "pipefail", "-c", script]
    done = subprocess.run(call, cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
    return done.stdout


def follow(page, mark, folder, **env):
    """Does what the page's blocks with this mark say. Returns what the last command printed."""
    printed = None
    for block in blocks(PROJECT / page):
        if mark not in block.marks:
            continue
        if "file" in block.marks:
            (folder / block.marks["file"]).write_text(block.text)
        for command, shown in block.commands():
            printed = shell(command, folder, **env)
            if shown is not None:
                assert printed.expandtabs().splitlines() == shown.splitlines(), block.place
    assert printed is not None, f"{page} has no command that is marked {mark}"
    return printed
