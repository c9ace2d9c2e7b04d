import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def state_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAIMSIEVE_HOME", str(tmp_path / "state"))
    return tmp_path / "state"


@pytest.fixture(scope="session")
def mirror():
    folder = os.environ.get("CLAIMSIEVE_DATA_MIRROR")
    if not folder or not Path(folder).is_dir():
        pytest.skip("the public datasets are absent: set CLAIMSIEVE_DATA_MIRROR")
    return Path(folder)
