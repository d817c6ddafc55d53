"""What Sphinx would not do to a page: link names and pictures, and wrap printed sentences."""

import re
from collections.abc import Iterator
from itertools import groupby

from docutils import nodes
from sphinx import addnodes
from sphinx.application import Sphinx

import hybridlab as hl


def link_names(app: Sphinx, page: nodes.document) -> None:
    """From `shake`, `hl.shake(...)` or `Campaign.run` to its entry in the reference."""
    for literal in list(page.findall(nodes.literal)):
        name = re.fullmatch(r"(?:hl\.)?((\w+)(?:\.\w+)?)(?:\(.*\))?", literal.astext())
        linked = isinstance(literal.parent, nodes.reference | addnodes.pending_xref | nodes.title)
        if name and name[2] in hl.__all__ and not linked:
            link = addnodes.pending_xref(refdomain="py", reftype="obj", reftarget=f"hl.{name[1]}")
            link["refdoc"] = app.env.docname
            literal.replace_self(link)
            link += literal


def link_pictures(_: Sphinx, page: nodes.document) -> None:
    """Sphinx links a picture to its full-size file only if it has a width."""
    for image in page.findall(nodes.image):
        image["width"] = "100%"


def wrap_sentences(_: Sphinx, page: nodes.document) -> None:
    """Part a printout's sentences, which may wrap, from its tables, which must scroll."""
    for block in list(page.findall(nodes.literal_block)):
        if "stream" not in block["classes"]:
            continue
        parts = []
        for is_table, lines in tables_and_sentences(block.astext().splitlines()):
            if text := "\n".join(lines).strip("\n"):
                classes = [*block["classes"], "aligned" if is_table else "sentences"]
                parts.append(nodes.literal_block(text, text, language="none", classes=classes))
        block.parent.replace(block, parts)


def tables_and_sentences(lines: list[str]) -> Iterator[tuple[bool, Iterator[str]]]:
    """A table's row has a wide gap, or else the length of a row that has one."""
    widths = {len(line) for line in lines if "  " in line.strip()}
    return groupby(lines, lambda line: len(line) in widths)


def setup(app: Sphinx) -> None:
    for change in (link_names, link_pictures, wrap_sentences):
        app.connect("doctree-read", change)
