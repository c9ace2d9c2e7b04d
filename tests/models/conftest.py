import pytest

from claimsieve.models.address import KEY_VARIABLES
from tests.models.fakes import MockServer


@pytest.fixture(autouse=True)
def no_real_key(monkeypatch):
    for variable in KEY_VARIABLES:
        monkeypatch.delenv(variable, raising=False)


@pytest.fixture
def serve():
    """Starts a mock that answers by a function, or with the given responses in turn."""
    servers = []

    def start(*responses):
        queue = list(responses)

        def in_turn(request):
            return queue.pop(0) if queue[1:] else queue[0]

        servers.append(MockServer(queue[0] if callable(queue[0]) else in_turn))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    from tests.models.tiny import save_tiny_model

    return str(save_tiny_model(tmp_path_factory.mktemp("tiny")))


@pytest.fixture(scope="session")
def tiny(tiny_folder):
    from claimsieve.models.local import LocalModel

    return LocalModel(tiny_folder, "float32", device="cpu")
