import json
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest

from claimsieve.models import choice
from claimsieve.models.choice import ModelChoice, is_downloaded


def model_facts(chosen):
    return choice.model_facts(chosen, chosen.local())


def test_a_folder_is_already_here(tiny_folder):
    found = model_facts(ModelChoice(tiny_folder, precision="float32"))
    assert (found.precision, is_downloaded(ModelChoice(tiny_folder))) == ("float32", True)
    assert found.download_bytes == Path(tiny_folder, "model.safetensors").stat().st_size


def test_every_shard_must_be_here(tmp_path):
    index = {"weight_map": {"a": "model-1.safetensors", "b": "model-2.safetensors"}}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    (tmp_path / "model-1.safetensors").write_bytes(b"123")
    assert not is_downloaded(ModelChoice(str(tmp_path)))
    (tmp_path / "model-2.safetensors").write_bytes(b"45")
    assert model_facts(ModelChoice(str(tmp_path))).download_bytes == 5


def test_the_download_counts_only_weights_that_would_be_loaded(monkeypatch):
    sizes = {"model-1.safetensors": 3, "model-2.safetensors": 4, "pytorch_model.bin": 50}
    files = [SimpleNamespace(rfilename=name, size=size) for name, size in sizes.items()]
    monkeypatch.setattr(choice.hub, "model_info", lambda *_, **__: SimpleNamespace(siblings=files))
    found = model_facts(ModelChoice("someone/absent"))
    assert found.download_bytes == 7


@pytest.mark.parametrize("error", [httpx2.ConnectError("no route"), ConnectionError("offline")])
def test_without_a_network_the_size_is_unknown(error, monkeypatch):
    def fail(*args, **kwargs):
        raise error

    monkeypatch.setattr(choice.hub, "model_info", fail)
    found = model_facts(ModelChoice("someone/absent"))
    assert found.download_bytes is None
