"""Navigation and the shared sidebar."""

from datetime import timedelta

import streamlit as st

from claimsieve.dashboard.widgets.preloading import preloading, wait_for_preloading

PAGES = {
    "Explore": {
        "overview": "Overview",
        "graphs": "Claim graphs",
        "coverage": "Coverage",
        "ask": "Ask",
    },
    "Understand": {"explain": "Explain", "train": "Train"},
    "Use on your data": {"data": "Data", "label": "Label", "deploy": "Deploy"},
}
# The tour: from a page's title, to the next page and the question that it answers.
TOUR = {
    "Overview": ("graphs", "Why does each claim stay or go?"),
    "Claim graphs": ("coverage", "Does the promise hold, and what does it cost?"),
    "Coverage": ("ask", "What happens to a question of your own?"),
    "Ask": ("explain", "What does the filter rely on?"),
    "Explain": ("train", "How does it learn?"),
    "Train": ("data", "How does it do on your own answers?"),
}


def main() -> None:
    # Only a tab with a timer runs again by itself once a restarted server is back. Any other
    # would lose its first click, as the new server knows none of its controls.
    # A text such as "1d" would have Streamlit import pandas, in a race with the preloading.
    st.set_page_config(page_title="ClaimSieve", layout="wide", run_every=timedelta(days=1))
    wait_for_preloading()
    # These would delay the server's start.
    from claimsieve.dashboard.widgets.frame import show_page
    from claimsieve.dashboard.widgets.sidebar import link

    # No page has an icon: Streamlit would fetch it from the web as the favicon.
    sections = {
        purpose: [st.Page(f"pages/{name}.py", title=title) for name, title in pages.items()]
        for purpose, pages in PAGES.items()
    }
    page = st.navigation(sections, position="top")
    show_page(page)
    if page.title in TOUR:
        name, question = TOUR[page.title]
        link(name, f"**Next:** {question}", ":material/arrow_forward:")


# Without this wrapper, a deep link on a fresh server would run its page without this file.
app = st.App(main, lifespan=preloading)
