"""What a user's JAX function may return, and the settings that it gets."""

import jax.numpy as jnp
import numpy as np
import pytest

from workers.backends import load_backend
from workers.errors import Unsupported
from workers.workload import Workload


def by_keyword():
    def apply(weights, *, scale, x):
        return {"loss": scale * (x @ weights), "logits": 100 * x}

    return apply, jnp.ones(3), {"x": jnp.ones((2, 3)), "scale": 2}


def stepped(**settings):
    workload = Workload("model.py:net", (), 2, "jax", **{"optimizer": None} | settings)
    step = load_backend("jax")("cpu", 1).user_step(by_keyword, workload)
    step.load()
    step.run()
    return step


def test_inputs_go_by_keyword_and_an_outputs_loss_is_the_loss():
    step = stepped(mode="forward_backward")
    assert step.result() == [6]
    np.testing.assert_array_equal(dict(step.gradients())["params"], [2, 2, 2])


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({"mode": "forward"}, "bf16"),
        ({"mode": "forward", "weights": "fp32"}, "fp32"),
        ({"optimizer": "adamw"}, "fp32"),
        ({"optimizer": "adamw", "weights": "bf16"}, "bf16"),
    ],
)
def test_the_counts_say_how_the_weights_were_stored(settings, weights):
    counts = stepped(precision="bf16", **settings).count()
    assert (counts.weights, counts.precision) == (weights, "bf16")


@pytest.mark.parametrize("settings", [{"checkpointing": True}, {"memory_format": "channels_last"}])
def test_what_only_the_function_can_decide_is_refused(settings):
    with pytest.raises(Unsupported, match="a JAX function"):
        stepped(mode="forward_backward", **settings)
