"""Where a model server is, and the key that opens it."""

import os
from urllib.parse import urlsplit

from claimsieve.errors import ClaimSieveError
from claimsieve.store.jobs import PAGE_VARIABLE

KEY_VARIABLES = ("CLAIMSIEVE_API_KEY", "OPENAI_API_KEY")


def checked_address(url: str) -> str:
    """The address, safe to store and to show. A refused one is not repeated: it may hold a key.

    >>> checked_address("http://LocalHost:8000/v1/")
    'http://localhost:8000/v1'
    """
    try:
        parts = urlsplit(url.strip())
        is_usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_usable = False
    if not is_usable or any(character <= " " for character in url.strip()):
        raise ClaimSieveError("The server's address must look like http://localhost:8000/v1.")
    if "@" in url or parts.query or parts.fragment:
        raise ClaimSieveError(
            "The server's address must hold no user name, password or query, as it is recorded "
            f"with the answers. Put the key in the environment variable {KEY_VARIABLES[0]}."
        )
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def is_openai(url: str) -> bool:
    """Whether this is OpenAI's own API, or one of its regional hosts.

    >>> is_openai("https://eu.api.openai.com/v1"), is_openai("https://api.openai.com.example/v1")
    (True, False)
    """
    parts = urlsplit(url)
    return parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")


def api_key(url: str) -> str | None:
    """Return the key that may go to this address, if there is one."""
    variables = []
    if not os.environ.get(PAGE_VARIABLE) or _is_named_in_environment(url):
        variables.append("CLAIMSIEVE_API_KEY")
    if is_openai(url):
        variables.append("OPENAI_API_KEY")
    for variable in variables:
        if key := os.environ.get(variable, "").strip():
            # The HTTP library would quote such a key in its own complaint.
            if not (key.isascii() and key.isprintable()):
                raise ClaimSieveError(f"{variable} holds a character that no key can have.")
            return key
    return None


def _is_named_in_environment(url: str) -> bool:
    named = os.environ.get("CLAIMSIEVE_SERVER", "").strip()
    return bool(named) and checked_address(named) == url


def withheld_headers(url: str) -> list[str]:
    """Name the headers that the `openai` client takes from the environment, for other hosts."""
    if is_openai(url):
        return []
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    custom = [line.partition(":")[0].strip() for line in lines if ":" in line]
    return ["OpenAI-Organization", "OpenAI-Project", *custom]


def without_key(message: str) -> str:
    for variable in KEY_VARIABLES:
        if key := os.environ.get(variable, "").strip():
            message = message.replace(key, "[key]")
    return message
