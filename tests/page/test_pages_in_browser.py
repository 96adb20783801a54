import base64
import re
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from reports import compare, fitting, load
from reports.core.catalogue import MODELS

LABELS = ["<b>", "$5-$10", "[red]", "中文标签"]
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if path is None:
        pytest.skip("there is no Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page on a phone's screen, and require that it is whole, quiet and offline."""
    tab, troubles = browser.new_page(viewport={"width": 360, "height": 700}), []
    tab.on("console", lambda message: troubles.append(message.text))
    tab.on("pageerror", troubles.append)
    tab.on("request", lambda request: request.url.startswith(("file:", "data:")) or troubles.append(request.url))

    def opened(html):
        (tmp_path / "page.html").write_text(html, encoding="utf-8")
        tab.goto((tmp_path / "page.html").as_uri())
        assert not troubles
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
        return tab

    yield opened
    tab.close()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", MODELS)
def test_every_model_has_a_whole_page(visit, name):
    html = fitting.fit_both(*fitting.demo_model(name)).page()
    tab = visit(html)
    for section in ("picture", "estimates", "fit", "prior", "gap", "computation", "derivation", "reproduce"):
        assert tab.locator(f"#{section}").count() == 1
    assert tab.locator("math").count() > 0
    assert not re.search(r"\b(nan|None|inf)\b", tab.inner_text("main"))
    assert len(html.encode()) < 2e6


def test_labels_show_as_typed(visit):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"<i>$a$": rng.choice(LABELS, 80), "w" * 150: rng.choice(["bell\x07", "_x"], 80)})
    html = compare("categorical", frame, columns=list(frame)).page()
    text = visit(html).inner_text("main")
    images = [ElementTree.fromstring(base64.b64decode(svg)) for svg in re.findall(r'base64,([^"]+)', html)]
    drawn = {piece for image in images for piece in image.itertext()}
    assert all(f"p[{label}, _x]" in text and label in drawn for label in LABELS)
    assert "<i>$a$" in text


def test_a_long_table_says_what_it_leaves_out(visit):
    frame = pd.DataFrame({"code": [f"c{i}" for i in range(600)] * 2})
    tab = visit(compare("categorical", frame, columns=["code"], only="mle").page())
    assert "Left out here: 100 rows" in tab.inner_text("main")


def test_a_notebook_keeps_its_own_styles(browser, flat_logistic):
    tab, host = browser.new_page(), "<p class='verdict'>a</p><table><tr><td>b</td></tr></table>"
    styles = """() => ['body', 'p', 'table', 'td'].map(tag => getComputedStyle(document.querySelector(tag)))
        .map(style => [style.font, style.color, style.padding, style.margin, style.borderCollapse])"""
    tab.set_content(host)
    before = tab.evaluate(styles)
    tab.set_content(host + flat_logistic._repr_html_())
    assert tab.evaluate(styles) == before
    assert "Intercept" in tab.inner_text(".ppl-compare table >> nth=0")


def test_the_users_matplotlib_neither_changes_nor_shows(flat_logistic):
    from matplotlib import pyplot

    plain, figures = flat_logistic.page(), pyplot.get_fignums()
    with mpl.rc_context({"axes.facecolor": "black", "text.usetex": True}):
        before = mpl.rcParams.copy()
        assert flat_logistic.page() == plain
        assert all(mpl.rcParams[key] == before[key] for key in before if key != "backend")
    assert pyplot.get_fignums() == figures


def test_a_saved_run_gives_the_same_page_and_no_local_path(flat_logistic, tmp_path):
    page = (flat_logistic.save(tmp_path) / "report.html").read_text(encoding="utf-8")
    assert load(tmp_path).page() == page
    assert str(tmp_path) not in page


def test_the_mle_page_needs_neither_pymc_nor_arviz(tmp_path):
    script = (
        "import sys; from reports import Comparison, compare;"
        "compare('normal', 'demo:nile', columns=['volume'], only='mle', out=sys.argv[1]);"
        "print([name for name in sys.modules if name.startswith(('pymc', 'arviz', 'matplotlib.pyplot'))])"
    )
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_the_data_come_first_and_a_section_with_nothing_to_report_is_one_line(visit, flat_logistic):
    tab = visit(flat_logistic.page())
    assert tab.locator("h2").all_inner_texts()[:3] == ["The model and the data", "Estimates", "Does the model fit?"]
    assert "R-hat" not in tab.inner_text("main")
    tab.click("nav >> text=Computation")
    assert "R-hat" in tab.inner_text("main")
    tab.click("summary >> text=Can the computation be trusted?")
    tab.emulate_media(media="print")
    assert "the sampler passed its checks" in tab.inner_text("main")
    assert "R-hat" not in tab.inner_text("main")


def test_a_term_opens_its_definition_by_pointer_and_by_keyboard(visit, flat_logistic):
    tab = visit(flat_logistic.page())
    term, definition = tab.locator(".terms >> text=MLE").first, tab.locator("#term-mle")
    assert not definition.is_visible()
    term.click()
    assert definition.is_visible()
    tab.keyboard.press("Escape")
    assert not definition.is_visible()
    term.press("Enter")
    definition.locator("text=Close").click()
    assert not definition.is_visible()
