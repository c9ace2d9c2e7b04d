"""Loading what the first page needs while the browser is still loading its own scripts."""

import contextlib
import gc
import threading
from collections.abc import AsyncIterator

import streamlit as st


def _load() -> None:
    # Modules live as long as the server, so searching them for garbage only costs time.
    gc.disable()
    try:
        import claimsieve.dashboard.widgets.frame
        import claimsieve.dashboard.widgets.results  # noqa: F401
        from claimsieve.dashboard.views.figures import load_plotly

        load_plotly()
    finally:
        gc.freeze()
        gc.enable()


_LOADING = threading.Thread(target=_load, daemon=True)


@contextlib.asynccontextmanager
async def preloading(_: object) -> AsyncIterator[None]:
    _LOADING.start()
    yield


def wait_for_preloading() -> None:
    """Two threads that import the same packages can each meet the other's half-made module."""
    if _LOADING.is_alive():
        with st.spinner("Starting ClaimSieve…"):
            _LOADING.join()
