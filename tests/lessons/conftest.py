"""`test_NAME.py` holds the claims of `docs/lessons/NAME.md`, with `_` for `-`. The lesson runs once for the file."""

import pytest

from docs.lessons.tools import pages
from docs.lessons.tools.excerpts import still_holds
from reports import load, load_study
from reports.output.figure_files import figures_of


class Lesson:
    """A lesson that has been run in `folder`. `namespace` has the variables of its Python blocks."""

    def __init__(self, page, folder):
        self.page = page
        self.folder = folder
        self.namespace = {}
        self.quotations = pages.run_lesson(page, self.namespace)

    def fit(self, name):
        return load(self.folder / name)

    def study(self, name):
        return load_study(self.folder / name)

    def assert_page_is_current(self):
        """The page quotes what is printed, and its commands still draw the figures that it shows."""
        remedy = f"run: python -m docs.lessons.tools.regenerate {self.page.stem}"
        assert self.quotations
        for _, quoted, printed in self.quotations:
            assert still_holds(quoted, printed), f"The page has\n{quoted}\nbut the output is\n{printed}\nso {remedy}"
        shown = pages.figures_shown(self.page)
        assert shown
        for run, names in shown.items():
            drawn = figures_of((self.folder / run / "report.html").read_text(encoding="utf-8"))
            assert set(names) <= set(drawn)


@pytest.fixture(scope="module")
def lesson(request, tmp_path_factory):
    name = request.path.stem.removeprefix("test_").replace("_", "-")
    folder = tmp_path_factory.mktemp(name)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("LOKY_MAX_CPU_COUNT", "1")  # these studies are too small to repay starting workers
        yield Lesson(pages.FOLDER / f"{name}.md", folder)
