"""An encoder and decoder after Vaswani et al., 2017, with normalization before each part."""

from workers.models.graph import INPUT, Graph, GraphBuilder
from workers.models.model import Model, Size
from workers.models.ops import (
    RELU,
    Add,
    Attention,
    Dense,
    Embedding,
    LayerNorm,
    Positions,
    Slice,
    TiedDense,
)


def _transformer(layers: int, width: int, heads: int, length: int, vocab: int) -> Graph:
    net = GraphBuilder((2 * length,), vocab)  # the source sentence, then the target
    table = net.chain(Slice(0, length), Embedding(vocab, width, spread=width**-0.5))
    positions = net.add(Positions())
    for _ in range(layers):
        _attend(net, Attention(heads))
        _feed_forward(net)
    encoded = net.add(LayerNorm())

    net.repeat(positions, net.repeat(table, net.add(Slice(length, 2 * length), INPUT)))
    for _ in range(layers):
        _attend(net, Attention(heads, causal=True))
        _attend(net, Attention(heads), encoded)
        _feed_forward(net)
    net.add(LayerNorm())
    net.add(TiedDense(vocab, bias=False), borrows=table)
    return net.graph()


def _attend(net: GraphBuilder, attention: Attention, memory: str | None = None) -> None:
    skip, project = net.last, Dense(net.features, bias=False, gain=1)
    normal = net.add(LayerNorm())
    query, key, value = (
        net.add(project, on) for on in (normal, memory or normal, memory or normal)
    )
    net.add(attention, query, key, value)
    net.add(Add(), skip, net.add(project))


def _feed_forward(net: GraphBuilder) -> None:
    skip, width = net.last, net.features
    net.add(Add(), skip, net.chain(LayerNorm(), Dense(4 * width), RELU, Dense(width, gain=1)))
    net.end_block()


MODELS = [
    Model(
        "transformer",
        "An encoder and a decoder of `layers` each, with one shared embedding",
        _transformer,
        batch=16,
        axes={
            "layers": Size(2, maximum=512),
            "width": Size(256),
            "heads": Size(4, divides="width"),
            "length": Size(64),
            "vocab": Size(8000),
        },
        depth="layers",
    )
]
