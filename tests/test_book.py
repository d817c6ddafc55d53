"""The book, built as `make book` builds it, and opened from disk in Chromium.

With HYBRIDLAB_SCREENSHOTS set to a folder, every page leaves a picture there at both widths.
"""

import os
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import pandas as pd
import pytest
from bs4 import BeautifulSoup

import hybridlab as hl
from hybridlab.files import checkout

pytest.importorskip("myst_nb", reason="it needs the extra `book`")

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
SCREENSHOTS = os.environ.get("HYBRIDLAB_SCREENSHOTS")
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
# What a reader would see: the text outside code and typeset formulas, and what failed to show.
INSPECT = """async () => {
    if (window.MathJax) await new Promise(done => MathJax.Hub.Queue(done));
    const article = document.querySelector("article").cloneNode(true);
    const count = selector => article.querySelectorAll(selector).length;
    const failed = count(".MathJax_Error,.merror,.noError,.math.nohighlight:not(:has(.MathJax))");
    const formulas = count(".MathJax");
    article.querySelectorAll("pre, code, script, .math").forEach(each => each.remove());
    const broken = [...document.images].filter(each => !each.naturalWidth).map(each => each.src);
    return {formulas, failed, broken, prose: article.textContent};
}"""


def build(folder):
    command = [sys.executable, checkout() / "book/build.py", folder]
    return subprocess.run(command, capture_output=True, text=True, encoding="utf-8")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book") / "le livre é"
    built = build(folder)
    assert built.returncode == 0, built.stderr
    return folder


@pytest.fixture(scope="module")
def tab(site):
    """A browser's tab, whose `faults` are its script errors and failed or outside requests."""
    if not CHROMIUM:
        pytest.skip("it needs Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=CHROMIUM).new_context(offline=True)
        tab = context.new_page()
        tab.faults = []
        tab.on("pageerror", lambda error: tab.faults.append(str(error)))

        def failed(request):
            if request.url != "about:blank":  # MathJax measures against a font that is no file
                tab.faults.append(request.url)

        tab.on("requestfailed", failed)
        yield tab


def pages(site):
    return [path for path in sorted(site.rglob("*.html")) if "_static" not in path.parts]


@cache
def parsed(path):
    return BeautifulSoup(path.read_text("utf-8"), "html.parser")


def test_no_link_is_dead(site):
    dead, anchors = [], cache(lambda path: {tag["id"] for tag in parsed(path).select("[id]")})
    for page in pages(site):
        for href in {link["href"] for link in parsed(page).select("a[href]")}:
            address = urlsplit(urljoin(page.as_uri(), href))
            if address.scheme == "file":
                target, anchor = Path(unquote(address.path)), unquote(address.fragment)
                inside = target.is_relative_to(site) and target.is_file()
                if not inside or (anchor and anchor not in anchors(target)):
                    dead.append(f"{page.name}: {href}")
    assert dead == []


def test_it_holds_every_notebook_page_and_public_name(site):
    sources = [*checkout().glob("notebooks/[a-z]*/*.ipynb"), *checkout().glob("docs/*.md")]
    wanted = {site / path.relative_to(checkout()).with_suffix(".html") for path in sources}
    assert wanted <= set(pages(site))
    entries = {
        tag["id"] for page in site.glob("reference/*") for tag in parsed(page).select("[id]")
    }
    missing = [name for name in hl.__all__ if f"hybridlab.{name}" not in entries]
    assert sorted(missing) == ["__version__", "units"]


def test_the_opening_page_gives_every_published_number_with_its_verdict(site):
    scores = pd.read_csv(checkout() / "figures/scorecard.csv", dtype=str, keep_default_na=False)
    rows = [[cell.text for cell in row("td")] for row in parsed(site / "index.html")("tr")]
    shown = {(row[1], row[2], row[3].partition(":")[0]) for row in rows if len(row) > 3}
    papers = scores[scores.paper != "studies"]
    assert set(zip(papers.theirs, papers.ours, papers.agrees, strict=True)) <= shown


def test_the_figures_come_in_the_papers_order(site):
    for paper in ("buckling-ak-hs", "damper-ocp-nn"):
        headings = parsed(site / "figures/README.html").find(id=paper)("h3")
        numbers = re.findall(r"^Fig\. (\d+)", "\n".join(each.text for each in headings), re.M)
        assert numbers == sorted(numbers)
        assert set(numbers) == set("12345678")


def test_every_page_shows_whole_on_a_laptop_and_a_phone(site, tab):
    formulas, wide = 0, []
    for page in pages(site):
        tab.set_viewport_size(LAPTOP)
        tab.goto(page.as_uri())
        if not tab.locator("article").count():
            continue
        seen = tab.evaluate(INSPECT)
        formulas += seen["formulas"]
        raw = re.findall(r"\$\S[^$]*\$|\\[a-z]{2,}", seen["prose"])
        assert (seen["failed"], seen["broken"], raw, tab.faults) == (0, [], [], []), page
        for name, size in (("laptop", LAPTOP), ("phone", PHONE)):
            tab.set_viewport_size(size)
            if tab.evaluate("document.documentElement.scrollWidth") > size["width"]:
                wide.append((page.name, name))
            if SCREENSHOTS:
                stem = "-".join(page.relative_to(site).with_suffix("").parts)
                picture = Path(SCREENSHOTS, f"{stem}-{name}.png")
                tab.screenshot(path=picture, full_page=True, animations="disabled")
    assert wide == []
    assert formulas > 100


def test_a_solution_stays_folded_until_it_is_asked_for(site, tab):
    lessons = sorted(site.glob("notebooks/lessons/*.html"))
    for lesson in lessons:
        boxes = parsed(lesson).select("details:has(> summary:-soup-contains('Solution'))")
        assert boxes
        assert all(box.pre and not box.has_attr("open") for box in boxes), lesson
    tab.goto(lessons[0].as_uri())
    box = tab.locator("details", has_text="Solution").first
    assert not box.locator("pre").is_visible()
    box.locator("summary").click()
    assert box.locator("pre").is_visible()


def test_search_finds_a_page(site, tab):
    tab.goto((site / "search.html").as_uri() + "?q=bristles")
    tab.locator("ul.search a[href*='07_friction']").first.click()
    assert "Friction" in tab.locator("article h1").inner_text()


def test_a_folder_of_ones_own_is_not_replaced(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    assert "is not a book" in build(tmp_path).stderr
    assert (tmp_path / "thesis.tex").read_text() == "mine"
