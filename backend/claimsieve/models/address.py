"""Where a model server is, and the key that opens it."""

import os
import re
from urllib.parse import urlsplit

from claimsieve.errors import ClaimSieveError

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
    if not is_usable or re.search(r"[\x00-\x20]", url.strip()):
        raise ClaimSieveError("The server's address must look like http://localhost:8000/v1.")
    if "@" in url or parts.query or parts.fragment:
        raise ClaimSieveError(
            "The server's address must hold no user name, password or query, as it is recorded "
            f"with the answers. Put the key in the environment variable {KEY_VARIABLES[0]}."
        )
    return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"


def api_key() -> str | None:
    for variable in KEY_VARIABLES:
        if key := os.environ.get(variable, "").strip():
            # The HTTP library would quote such a key in its own complaint.
            if not (key.isascii() and key.isprintable()):
                raise ClaimSieveError(f"{variable} holds a character that no key can have.")
            return key
    return None


def without_key(message: str) -> str:
    key = api_key()
    return message.replace(key, "[key]") if key else message
