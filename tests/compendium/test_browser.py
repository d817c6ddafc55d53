"""The explorers' panel in real JupyterLab, on a laptop's screen.

The earthquake has every part of the panel, so it is opened once and stands for all. With
HYBRIDLAB_SCREENSHOTS set to a folder, the others are opened too, and each leaves a picture there.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
SCREENSHOTS = os.environ.get("HYBRIDLAB_SCREENSHOTS")
OTHERS = ["plate", "damper", "campaign"] if SCREENSHOTS else []
PATIENCE = 180_000  # ms: the first run compiles, on a busy machine


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """A browser, and the address of `hybridlab lab` on a fresh copy with no user's settings."""
    if not CHROMIUM:
        pytest.skip("it needs Chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE)
    home = tmp_path_factory.mktemp("lab")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "hybridlab", "lab", "--folder", "mes cahiers é"]
    command += ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    command += ["--LanguageServerManager.autodetect=False"]  # a slow search
    # It stops by itself, if pytest is killed before it can stop it.
    command += ["--ServerApp.shutdown_no_activity_timeout=240"]
    command += ["--MappingKernelManager.cull_idle_timeout=240"]
    own = {f"JUPYTER_{name}_DIR": str(home / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    with (home / "log").open("w") as log:
        environment = os.environ | own | {"JUPYTER_TOKEN": "test"}
        server = subprocess.Popen(command, cwd=home, env=environment, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + PATIENCE / 1000
        while "is running at" not in (said := (home / "log").read_text()):
            assert server.poll() is None, said
            assert time.monotonic() < deadline, said
            time.sleep(0.2)
        with sync_playwright() as playwright:
            yield playwright.chromium.launch(executable_path=CHROMIUM), f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait(60)


class Page:
    """What a student sees and does."""

    def __init__(self, page):
        from playwright.sync_api import expect

        self.page, self.expect = page, expect
        self.picture, self.words = map(page.locator, (".explorer-picture", ".explorer-words"))

    def run(self, name):
        self.expect(self.page.locator(".jp-RenderedImage img")).to_have_count(1)  # the still one
        ready = re.compile(rf"\| Idle.*{name}\.ipynb")
        self.expect(self.page.locator("#jp-main-statusbar")).to_contain_text(ready)
        self.page.get_by_role("menuitem", name="Run", exact=True).click()
        self.page.get_by_text("Run All Cells", exact=True).click()
        self.picture.scroll_into_view_if_needed()
        self.pixels()

    def pixels(self):
        return self.picture.evaluate(
            """async image => {
                await image.decode();
                const canvas = document.createElement("canvas");
                canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
                return canvas.toDataURL();
            }"""
        )

    def after(self, action):
        """Do something, wait for the picture to be replaced, and return its pixels."""
        old = self.picture.get_attribute("src")
        action()
        self.expect(self.picture).not_to_have_attribute("src", old)
        self.expect(self.words).not_to_contain_text("Computing")
        return self.pixels()

    def slide(self, label, share):
        track = self.page.locator(".widget-slider", has_text=label).locator(".noUi-base")
        box = track.bounding_box()
        place = {"x": share * box["width"], "y": box["height"] / 2}
        return self.after(lambda: track.click(position=place))

    def press(self, label):
        return self.after(self.page.locator(".widget-button", has_text=label).click)

    def choose(self, label, option):
        return self.after(lambda: self.page.get_by_label(label).select_option(option))

    def upload(self, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.get_by_role("button", name=re.compile(r"Upload \(")).click()
        chooser.value.set_files(path)

    def check_layout(self, name):
        """The controls, the words and the picture fit the window at once, side by side."""
        controls = self.page.locator(".explorer-controls")
        controls.evaluate("column => column.scrollIntoView()")
        if SCREENSHOTS:
            self.page.screenshot(path=f"{SCREENSHOTS}/{name}.png")
        for part in (controls, self.words, self.picture):
            self.expect(part).to_be_in_viewport(ratio=0.99, timeout=10_000)
        left, right = controls.bounding_box(), self.picture.bounding_box()
        assert left["x"] + left["width"] <= right["x"]
        assert right["width"] > 550
        cut_short = "all => all.filter(b => b.scrollWidth > b.clientWidth).map(b => b.textContent)"
        assert controls.locator("button").evaluate_all(cut_short) == []


@contextmanager
def opened(lab, name):
    browser, address = lab
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.set_default_timeout(PATIENCE)
    page.route(lambda url: urlsplit(url).hostname != "127.0.0.1", lambda route: route.abort())
    start = page.request.get(f"{address}/?token=test").url.partition("?")[0]
    assert start.endswith("/start.ipynb")
    page.goto(start.replace("start.ipynb", f"explore/{name}.ipynb?reset&token=test"))
    student = Page(page)
    student.run(name)
    yield student
    errors = page.locator("[data-mime-type='application/vnd.jupyter.stderr']").all_inner_texts()
    text = page.locator("body").inner_text()
    page.close()
    assert not errors
    assert not re.search(r"Traceback|Error displaying|code below failed|Log: \d", text)


@pytest.fixture(scope="module")
def student(lab):
    with opened(lab, "earthquake") as student:
        yield student


def test_the_picture_stands_beside_the_controls(lab, student):
    student.check_layout("earthquake")
    for name in OTHERS:
        with opened(lab, name) as other:
            other.check_layout(name)


def test_the_animation_plays_and_a_new_run_rewinds_it(student):
    movie = student.page.locator(".explorer-movie")
    student.expect(movie).to_contain_text("t = 0.00 s")
    frame = movie.locator("polyline").nth(3).get_attribute("points")
    student.page.locator(".widget-play button").first.click()
    student.expect(movie.locator("polyline").nth(3)).not_to_have_attribute("points", frame)
    student.choose("Steps a second", "128")
    student.page.wait_for_timeout(1000)  # ms, for the old movie's last messages
    student.expect(movie).to_contain_text("t = 0.00 s", timeout=10_000)
    student.page.locator(".widget-play button").first.click()
    student.expect(movie).not_to_contain_text("t = 0.00 s")


def test_an_upload_is_refused_or_taken_and_is_taken_again_after_a_reset(student, tmp_path):
    page, note = student.page, student.page.locator(".explorer-upload-note")
    (tmp_path / "large.txt").write_bytes(b"0.0\n" * 3_000_000)
    student.upload(tmp_path / "large.txt")
    student.expect(note).to_be_visible()

    time, path = np.arange(400) * 0.01, tmp_path / "séisme <b>$1$.txt"
    shaking = 0.2 * np.sin(np.pi * time / 4) * np.sin(time * (5 + 2 * time))
    np.savetxt(path, np.column_stack([time, shaking]))
    student.upload(path)
    student.expect(student.words).to_contain_text("choose the “Units of your file”")
    student.expect(note).to_be_hidden()
    student.expect(student.picture).to_be_hidden()
    first = student.choose("Units of your file", "g")
    student.expect(page.locator("option:checked", has_text=path.name)).to_have_count(1)
    student.check_layout("upload")
    height = student.picture.bounding_box()["height"]
    student.press("Keep as ghost")
    assert student.slide("Scale", 0.05) != first
    assert student.picture.bounding_box()["height"] > height  # by the ghost's key

    student.press("Reset")
    stored = page.locator(".jp-RenderedMarkdown", has_text="The record is scaled by")
    student.expect(student.words).to_have_text(stored.text_content().strip())
    student.after(lambda: student.upload(path))
    student.expect(page.locator("option:checked", has_text=path.name)).to_have_count(1)
