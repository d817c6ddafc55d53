"""The manual's examples, commands, names and links."""

import re
import shlex
from pathlib import Path

import pytest

import hybridlab as hl
from hybridlab.cli import main as cli
from hybridlab.files import checkout

PAGES = [checkout() / "README.md", *sorted(checkout().glob("docs/*.md"))]


def blocks(page, language):
    # That section trains a network, and has a test of its own in test_own_damper.py.
    text = page.read_text("utf-8").partition("## Your own damper")[0]
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.S))


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


@pages_with("python")
def test_the_examples_print_what_their_comments_say(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    code = blocks(page, "python")
    exec(code, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", code) != []


@pages_with("sh")
def test_the_commands_work(page, tmp_path, monkeypatch):
    """Quick ones run. A long `reproduce` checks its names and parameters, and the rest parse."""
    monkeypatch.chdir(tmp_path)
    lines = re.findall(r"^\S*hybridlab (.*)", blocks(page, "sh"), re.M)
    assert lines
    for words in (shlex.split(line, comments=True) for line in lines):
        if "--table" in words:
            planned = Path(words[-1]).read_text("utf-8-sig")
            Path(words[-1]).write_text(planned.replace(",,planned", ",1400,planned"), "utf-8")
        if words[0] == "campaign" or "--copy-only" in words:
            assert cli.main(words) == 0
        elif words[0] == "reproduce":
            assert cli.main([*words, "--list"]) == 0
        else:
            cli.command.commands[words[0]].make_context(words[0], words[1:])


def test_the_interface_page_has_every_public_name():
    page = (checkout() / "docs/interface.md").read_text("utf-8")
    assert [name for name in hl.__all__ if f"`{name}`" not in page] == ["__version__"]


@pytest.mark.parametrize("page", [*PAGES, checkout() / "data/README.md"], ids=lambda p: p.stem)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
