import json

import pytest

from claimsieve.data.reading import read_dataset


@pytest.fixture(scope="session")
def read(tmp_path_factory):
    """Writes text, bytes, or records as JSON Lines, and reads the file back."""
    folder = tmp_path_factory.mktemp("files")

    def write_and_read(content, name="in.jsonl", columns=None):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_dataset(folder / name, columns)

    return write_and_read
