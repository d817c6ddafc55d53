"""The book, built as `make book` builds it, and opened from disk in Chromium.

Every page is read, and one of each kind is opened. With HYBRIDLAB_SCREENSHOTS set to a folder, all
are opened, and each leaves a picture there at both widths.
"""

import os
import re
import runpy
import shutil
import warnings
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import lxml.html
import pandas as pd
import pytest

import hybridlab as hl
from hybridlab.files import checkout

pytest.importorskip("myst_nb", reason="it needs the extra `book`")

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
SCREENSHOTS = os.environ.get("HYBRIDLAB_SCREENSHOTS")
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 844}
KINDS = ("index", "check-the-papers", "notebooks/damper/rths", "notebooks/lessons/02_integrators")
FAILED_TO_SHOW = """async () => {
    if (window.MathJax) await new Promise(done => MathJax.Hub.Queue(done));
    const failed = ".MathJax_Error, .merror, .noError, .math.nohighlight:not(:has(.MathJax))";
    return [...document.querySelectorAll(failed)].map(each => each.textContent);
}"""
# Scrolling must reach all of a formula, and a sentence should need none.
CUT_OFF = """() => [...document.querySelectorAll("div.math, .sentences pre")].filter(box => {
    const formula = box.querySelector(".MathJax .math > span");
    if (!formula) return box.scrollWidth > box.clientWidth;
    const { left, width } = formula.getBoundingClientRect();
    return left < box.getBoundingClientRect().left - 1 || width > box.scrollWidth + 1;
}).map(box => box.textContent)"""
# Reading a formula is quick. It is laying it out that takes the time.
UNREADABLE = """async formulas => {
    await new Promise(done => MathJax.Hub.Queue(done));
    const failed = [];
    while (formulas.length) {
        try {
            MathJax.InputJax.TeX.Parse(formulas[0]).mml();
        } catch (error) {
            if (error.restart) {  // it is loading an extension
                await new Promise(done => MathJax.Callback.After(done, error.restart));
                continue;
            }
            failed.push(formulas[0]);
        }
        formulas.shift();
    }
    return failed;
}"""


def build(folder):
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sphinx|myst")  # their own deprecations
        patch.syspath_prepend(checkout() / "book")
        patch.setattr("sys.argv", ["build.py", str(folder)])
        runpy.run_path(str(checkout() / "book/build.py"), run_name="__main__")


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("book") / "le livre é"
    try:
        build(folder)
    except SystemExit as stop:  # pytest would not remember it for the other tests
        pytest.fail(f"the build stopped with {stop}: see its warnings", pytrace=False)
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
    return lxml.html.fromstring(path.read_text("utf-8"))


@cache
def anchors(path):
    return set(parsed(path).xpath("//@id"))


def test_no_link_is_dead_and_no_picture_is_missing(site):
    @cache
    def is_dead(url):
        address = urlsplit(url)
        target, anchor = Path(unquote(address.path)), unquote(address.fragment)
        if address.scheme != "file":
            return False
        inside = target.is_relative_to(site) and target.is_file()
        return not inside or (anchor and anchor not in anchors(target))

    for page in pages(site):
        needed = parsed(page).xpath("//img/@src | //script/@src")
        assert [source for source in needed if urlsplit(source).netloc] == [], page
        links = {*needed, *parsed(page).xpath("//a/@href")}
        assert [link for link in links if is_dead(urljoin(page.as_uri(), link))] == [], page


def test_a_page_offers_the_modules_that_its_notebook_imports(site):
    page = site / "notebooks/studies/robustness.html"
    (link,) = parsed(page).xpath("//a[. = 'robustness_runs.py']/@href")
    module = checkout() / "notebooks/studies/robustness_runs.py"
    assert (page.parent / link).read_bytes() == module.read_bytes()


def test_it_holds_every_notebook_page_and_public_name(site):
    sources = [*checkout().glob("notebooks/[a-z]*/*.ipynb"), *checkout().glob("docs/*.md")]
    wanted = {site / path.relative_to(checkout()).with_suffix(".html") for path in sources}
    assert wanted <= set(pages(site))
    entries = set().union(*map(anchors, site.glob("reference/*")))
    missing = [name for name in hl.__all__ if f"hl.{name}" not in entries]
    assert sorted(missing) == ["__version__", "units"]


def test_the_referees_page_gives_every_published_number_with_its_verdict(site):
    scores = pd.read_csv(checkout() / "figures/scorecard.csv", dtype=str, keep_default_na=False)
    page = parsed(site / "check-the-papers.html")
    rows = [[td.text_content() for td in tr] for tr in page.iter("tr")]
    shown = {(row[1], row[2], row[3].partition(":")[0]) for row in rows if len(row) > 3}
    papers = scores[scores.paper != "studies"]
    assert set(zip(papers.theirs, papers.ours, papers.agrees, strict=True)) <= shown


def test_a_claim_and_a_stand_ins_page_link_the_run_on_the_papers_records(site):
    run = "figures/scorecard.html#damper-rths-with-the-paper-s-own-earthquakes"
    for page in ("check-the-papers", "notebooks/damper/rths"):
        assert parsed(site / f"{page}.html").xpath(f"//article//a[contains(@href, '{run}')]")


def test_the_sidebar_opens_with_four_ways_in_and_each_page_has_its_own_title(site):
    links = parsed(site / "index.html").xpath("//nav[contains(@class, 'bd-links')]//a/text()")
    assert links[:4] == ["Install", "Learn", "Check the papers", "Explore"]
    assert len(links) < 10
    titles = [parsed(page).findtext(".//title") for page in pages(site)]
    assert len(set(titles)) == len(titles)


def test_every_picture_has_alt_text_and_opens_at_full_size(site):
    for page in pages(site):
        for picture in parsed(page).xpath("//article//img"):
            assert " " in picture.get("alt"), page
            assert picture.getparent().get("href") == picture.get("src"), page
            if "notebooks" in page.parts:
                assert picture.xpath("ancestor::figure/figcaption"), page


def test_no_notebooks_page_asks_to_be_run(site):
    for page in site.glob("notebooks/*/*.html"):
        assert "Run All Cells" not in parsed(page).text_content(), page
    for page in site.glob("notebooks/explore/*.html"):
        assert parsed(page).xpath("//article//h1/following-sibling::*[1]")[0].tag == "figure"


def test_the_manuals_names_link_to_a_reference_with_no_stray_text(site):
    links = parsed(site / "docs/simulation.html").xpath("//article//a/@href")
    assert "../reference/buildings.html#hl.shake" in links
    for page in site.glob("reference/*"):
        assert re.findall(r"Alias for field|\w \([\w, ]+,\) –", parsed(page).text_content()) == []


def test_the_figures_come_in_the_papers_order(site):
    for paper in ("buckling-ak-hs", "damper-ocp-nn"):
        headings = parsed(site / "figures/README.html").xpath(f"//*[@id='{paper}']//h3/text()")
        numbers = re.findall(r"^Fig\. (\d+)", "\n".join(headings), re.M)
        assert numbers == sorted(numbers)
        assert set(numbers) == set("12345678")


def test_every_formula_is_marked_as_one_and_can_be_read(site, tab):
    formulas, is_math = set(), "contains(concat(' ', @class, ' '), ' math ')"
    outside = f"not(ancestor::pre or ancestor::code or ancestor::script or ancestor::*[{is_math}])"
    for page in pages(site):
        prose = "".join(parsed(page).xpath(f"//article//text()[{outside}]"))
        assert re.findall(r"\$\S[^$]*\$|\\[a-z]{2,}", prose) == [], page
        formulas.update(parsed(page).xpath(f"//article//*[{is_math}]/text()"))
    formulas = [re.sub(r"^\s*\\[(\[]|\\[)\]]\s*$", "", formula) for formula in formulas]
    assert len(formulas) > 100
    counts = {page: len(parsed(page).find_class("math")) for page in pages(site)}
    tab.goto(min(filter(counts.get, counts), key=counts.get).as_uri())  # the quickest with MathJax
    assert tab.evaluate(UNREADABLE, [*formulas, r"\frac{1"]) == [r"\frac{1"]


def test_a_page_of_each_kind_shows_whole_on_a_laptop_and_a_phone(site, tab):
    kinds = [min(site.glob("reference/*")), *(site / f"{name}.html" for name in KINDS)]
    wide = []
    for page in pages(site) if SCREENSHOTS else kinds:
        tab.set_viewport_size(PHONE)
        tab.goto(page.as_uri())
        assert (tab.evaluate(FAILED_TO_SHOW), tab.faults) == ([], []), page
        assert tab.evaluate(CUT_OFF) == [], page
        for name, size in (("phone", PHONE), ("laptop", LAPTOP)):
            tab.set_viewport_size(size)
            if tab.evaluate("document.documentElement.scrollWidth") > size["width"]:
                wide.append((page.name, name))
            if SCREENSHOTS:
                stem = "-".join(page.relative_to(site).with_suffix("").parts)
                picture = Path(SCREENSHOTS, f"{stem}-{name}.png")
                tab.screenshot(path=picture, full_page=True, animations="disabled")
    assert wide == []


def test_a_solution_stays_folded_until_it_is_asked_for(site, tab):
    lessons = sorted(site.glob("notebooks/lessons/*.html"))
    for lesson in lessons:
        boxes = parsed(lesson).xpath("//details[contains(summary, 'Solution')]")
        assert boxes
        assert all(box.xpath(".//pre") and "open" not in box.attrib for box in boxes), lesson
    if tab.url != lessons[0].as_uri():
        tab.goto(lessons[0].as_uri())
    box = tab.locator("details", has_text="Solution").first
    assert not box.locator("pre").is_visible()
    box.locator("summary").click()
    assert box.locator("pre").is_visible()


def test_search_finds_a_name_first_and_a_page_by_its_words(site, tab):
    tab.goto((site / "search.html").as_uri() + "?q=hl.shake")
    assert tab.locator("ul.search a").first.get_attribute("href").endswith("#hl.shake")
    tab.goto((site / "search.html").as_uri() + "?q=bristles")
    tab.locator("ul.search a[href*='07_friction']").first.click()
    assert "Friction" in tab.locator("article h1").inner_text()


def test_a_folder_of_ones_own_is_not_replaced(tmp_path):
    (tmp_path / "thesis.tex").write_text("mine")
    with pytest.raises(SystemExit, match="is not a book"):
        build(tmp_path)
    assert (tmp_path / "thesis.tex").read_text() == "mine"
