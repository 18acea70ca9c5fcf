"""The README and the manual, parsed."""

import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    title: str | None
    code: str


def _tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    found = []
    for token in _tokens(page):
        if token.type == "fence":
            title = re.search(r'title="(.+?)"', token.info)
            place = f"{page.name}:{token.map[0] + 1}"
            found.append(Block(place, token.info.partition(" ")[0], title and title[1], token.content))
    return found


def links(page):
    inline = (child for token in _tokens(page) for child in token.children or ())
    return [target for child in inline if (target := child.attrGet("href") or child.attrGet("src"))]


def anchors(page):
    """The headings, as GitHub names them in a link."""
    tokens = _tokens(page)
    headings = (tokens[at + 1].content for at, token in enumerate(tokens) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
