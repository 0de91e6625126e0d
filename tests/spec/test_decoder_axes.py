"""The sizes of `decoder` depend on each other."""

import pytest
from support import sweep_of

from orchestrator.errors import InputError
from workers.models import MODELS


def shapes(axes, *names):
    points = sweep_of(f"grid: {{model: decoder, {axes}}}").grid.points()
    return sorted(tuple(dict(point.model_axes)[name] for name in names) for point in points)


def test_sizes_that_are_not_given_follow_those_that_are():
    assert shapes("heads: [4, 16]", "heads", "kv_heads") == [(4, 4), (16, 16)]
    assert shapes("width: [4096, 5120]", "width", "ffn") == [(4096, 11008), (5120, 13824)]
    assert shapes("width: [64, 128], ffn: 32, kv_heads: 2", "ffn", "kv_heads") == [(32, 2)] * 2
    assert shapes("experts: [1, 8]", "experts", "active_experts") == [(1, 1), (8, 2)]


def test_the_defaults_follow_the_same_rules():
    model = MODELS["decoder"]
    assert model.products({}) == [{name: [axis.default] for name, axis in model.axes.items()}]


def test_active_experts_multiply_no_dense_point():
    found = shapes("experts: [1, 8], active_experts: [2, 4]", "experts", "active_experts")
    assert found == [(1, 1), (8, 2), (8, 4)]


@pytest.mark.parametrize(
    ("axes", "message"),
    [
        ("heads: [4, 8], kv_heads: 8", "kv_heads: 8 does not divide every value of `heads`"),
        ("width: 100", "heads: 8 does not divide every value of `width`"),
        ("width: 24", "heads: 8 heads in a `width` of 24 are 3 wide"),
        ("experts: [4, 8], active_experts: 8", "active_experts: 8 is more than `experts: 4`"),
        ("active_experts: 2", "active_experts: 2 is more than `experts: 1`"),
    ],
)
def test_sizes_that_clash_are_named(axes, message):
    with pytest.raises(InputError, match=message):
        shapes(axes)
