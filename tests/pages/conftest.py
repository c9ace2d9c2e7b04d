"""Pages run in this process, through Streamlit's AppTest, and so do their jobs."""

import html
import re
import sys
import warnings
from dataclasses import replace
from pathlib import Path

import pytest
import streamlit as st
from streamlit.testing.v1 import AppTest

import claimsieve as cs
from claimsieve.dashboard.jobs.task import Task
from claimsieve.datasets.library import import_dataset
from claimsieve.scorers.registry import METHODS
from claimsieve.scorers.splits import Design
from claimsieve.store.jobs import Progress
from tests.synthetic import synthetic_answers

ROOT = Path(__file__).parents[2]
# Given app.py, whose entry is wrapped, AppTest draws nothing. Given an entry beside the folder
# "pages", it runs a page without that entry.
ENTRY = """
import streamlit as st
from app import PAGES
from claimsieve.dashboard.widgets.frame import show_page

pages = [
    st.Page(f"links/{name}.py", title=title, default=name == st.session_state["visited"])
    for section in PAGES.values()
    for name, title in section.items()
]
show_page(st.navigation(pages))
"""


class Visit:
    def __init__(self, app):
        self.app = app

    def run(self):
        self.app.run()
        assert not [(each.value, each.stack_trace[-2:]) for each in self.app.exception]
        return self

    def press(self, label):
        next(button for button in self.app.button if button.label == label).click()
        return self.run()

    def fill(self, **typed):
        """Type into the boxes with these labels, in which _ stands for a space."""
        boxes = [*self.app.main.text_area, *self.app.main.text_input]
        for label, text in typed.items():
            start = label.replace("_", " ").capitalize()
            next(box for box in boxes if box.label.startswith(start)).set_value(text)
        return self

    @property
    def blocks(self):
        return [each.proto.body for each in self.app.get("html")]

    def notices(self, kind):
        found = (
            re.match(f'(?s)<div class="notice {kind}"[^>]*>(.*)</div>', b) for b in self.blocks
        )
        return [html.unescape(each[1]) for each in found if each]

    @property
    def text(self):
        blocks = (html.unescape(re.sub("<[^>]*>", " ", block)) for block in self.blocks)
        return "\n".join([*blocks, *(each.value for each in self.app.markdown)])

    @property
    def tables(self):
        found = []
        for block in (block for block in self.blocks if 'class="figures"' in block):
            titles, *rows = (
                list(map(html.unescape, re.findall("(?s)<t[hd]>(.*?)</t[hd]>", row)))
                for row in re.findall("(?s)<tr>(.*?)</tr>", block)
            )
            found.append([dict(zip(titles, row, strict=True)) for row in rows])
        return found

    @property
    def command(self):
        (block,) = (block for block in self.blocks if 'class="command"' in block)
        return html.unescape(re.sub("<[^>]*>", "", block))

    @property
    def methods(self):
        return next(box for box in self.app.sidebar.selectbox if box.label == "Method")

    @property
    def metrics(self):
        return {each.label: each.value for each in self.app.metric}


def _run_here(task):
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", cs.ClaimSieveWarning)
            task.result()
    except cs.ClaimSieveError as error:
        task.job.report(Progress(error=error.note))


@pytest.fixture
def visit(tmp_path, monkeypatch):
    # Streamlit puts its script there, which a process that a later test spawns would run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setattr(Task, "start", _run_here)
    monkeypatch.setattr(Design, "usual_splits", lambda *_: 4)
    # Overview and Coverage train it on every dataset, which would take minutes in all.
    quick = replace(METHODS["dcf-paper"], train=METHODS["logistic"].train, is_slow=False)
    monkeypatch.setitem(METHODS, "dcf-paper", quick)
    st.cache_resource.clear()
    monkeypatch.setattr(st, "page_link", lambda page, **_: (ROOT / page).stat())
    (tmp_path / "links").symlink_to(ROOT / "pages")
    (tmp_path / "entry.py").write_text(ENTRY)

    def open_page(name, **query):
        app = AppTest.from_file(tmp_path / "entry.py", default_timeout=240)
        app.session_state["visited"] = name
        app.query_params.update(query)
        return Visit(app).run()

    return open_page


@pytest.fixture
def mine():
    """The query for a small imported dataset and a quick method."""
    import_dataset(cs.Dataset(synthetic_answers(160)), "mine")
    return {"dataset": "mine", "method": "hazard"}
