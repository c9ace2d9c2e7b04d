import pytest
import torch

from claimsieve.models.quantise import Int8Linear, int8_is_fast, quantise

pytestmark = pytest.mark.skipif(not int8_is_fast(), reason="needs a processor with VNNI")


@pytest.fixture
def linear():
    torch.manual_seed(0)
    return torch.nn.Linear(256, 96).requires_grad_(False)


@pytest.mark.parametrize("outlier", [1, 300])
def test_int8_is_close_to_float32(linear, outlier):
    inputs = torch.randn(3, 5, 256)
    inputs[..., 7] *= outlier
    expected = linear(inputs)
    assert (Int8Linear(linear)(inputs) - expected).norm() < 0.02 * expected.norm()


def test_no_row_affects_another(linear):
    layer, inputs = Int8Linear(linear), torch.randn(3, 256) * torch.tensor([[1], [1000], [0]])
    together = layer(inputs)
    torch.testing.assert_close(together[:1], layer(inputs[:1]))
    torch.testing.assert_close(together[2], linear.bias)


def test_a_layer_of_an_odd_width_is_left_alone(linear):
    network = torch.nn.Sequential(linear, torch.nn.Linear(33, 2))
    quantise(network)
    assert [type(layer) for layer in network] == [Int8Linear, torch.nn.Linear]
