"""Navigation and the shared sidebar."""

import streamlit as st

from claimsieve.ui.frame import show_page

PAGES = {
    "Explore": [
        ("overview", "Overview", "home"),
        ("graphs", "Claim graphs", "account_tree"),
        ("coverage", "Coverage", "monitoring"),
        ("ask", "Ask", "chat"),
    ],
    "Understand": [("explain", "Explain", "lightbulb"), ("train", "Train", "model_training")],
    "Use on your data": [
        ("data", "Data", "upload_file"),
        ("label", "Label", "fact_check"),
        ("deploy", "Deploy", "rocket_launch"),
    ],
}


def main() -> None:
    st.set_page_config(page_title="ClaimSieve", layout="wide")
    sections = {
        purpose: [
            st.Page(f"pages/{name}.py", title=title, icon=f":material/{icon}:")
            for name, title, icon in pages
        ]
        for purpose, pages in PAGES.items()
    }
    show_page(st.navigation(sections, position="top"))


# Without this wrapper, a deep link on a fresh server would run its page without this file.
app = st.App(main)
