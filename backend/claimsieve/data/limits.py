"""Sizes past which input is refused. Each is far above real use."""

MAX_FILE_BYTES = 2_000_000_000
# Tables and single JSON documents are read whole, unlike JSON Lines.
MAX_DOCUMENT_BYTES = 200_000_000
MAX_LINE_CHARACTERS = 10_000_000
MAX_ANSWER_CHARACTERS = 200_000
MAX_CLAIMS = 1_000
