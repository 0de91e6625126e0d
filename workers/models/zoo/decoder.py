"""A Llama (Touvron et al., 2023), which with several experts is a Mixtral (Jiang et al., 2024)."""

from collections.abc import Iterator

from workers.models.elementwise import is_one
from workers.models.graph import Graph, GraphBuilder
from workers.models.model import BadSize, Model, Size, Values
from workers.models.ops import Add, Dense, Embedding, Experts, GatedSiLU, RMSNorm, SelfAttention

# Small branches keep the tokens unlike each other, so that routers spread them evenly.
_END_OF_BRANCH = 0.1


def _decoder(
    layers: int,
    width: int,
    heads: int,
    kv_heads: int,
    ffn: int,
    experts: int,
    active_experts: int,
    vocab: int,
    length: int,
) -> Graph:
    """As in serving engines, projections of one input share one matrix product."""
    head = width // heads
    output = Dense(width, bias=False, gain=_END_OF_BRANCH)
    projections = Dense((heads + 2 * kv_heads) * head, bias=False, gain=1)
    attention = projections, SelfAttention(heads, kv_heads, head), output
    feed_forward = (
        (Dense(2 * ffn, bias=False, gain=1), GatedSiLU(), output)
        if is_one(experts)
        else (Experts(experts, active_experts, ffn, gain=_END_OF_BRANCH),)
    )
    net = GraphBuilder((length,), vocab)
    net.add(Embedding(vocab, width))
    for _ in range(layers):
        for branch in (attention, feed_forward):
            net.add(Add(), net.last, net.chain(RMSNorm(), *branch))
        net.end_block()
    norm = net.add(RMSNorm())
    net.add(Dense(vocab, bias=False, gain=1))
    return net.graph(head=norm)


def _llamas_ffn(width: int) -> int:
    """Return 8/3 of the width, rounded up to a multiple of 256."""
    return (8 * width // 3 + 255) // 256 * 256


def _refine(values: Values) -> Iterator[Values]:
    """Check the sizes. A dense model has one active expert, whatever the others in a grid have."""
    for width in values["width"]:
        if heads := next((heads for heads in values["heads"] if width // heads % 2), None):
            raise BadSize(
                "heads",
                f"{heads} heads in a `width` of {width} are {width // heads} wide, "
                "and rotary positions need an even number",
            )
    several = [experts for experts in values["experts"] if experts > 1]
    if (active := max(values["active_experts"])) > (fewest := min(several, default=1)):
        raise BadSize("active_experts", f"{active} is more than `experts: {fewest}`")
    if 1 in values["experts"]:
        yield values | {"experts": [1], "active_experts": [1]}
    if several:
        yield values | {"experts": several}


MODELS = [
    Model(
        "decoder",
        "A Llama with grouped queries, which with several `experts` is a Mixtral",
        _decoder,
        batch=8,
        axes={
            "layers": Size(4, maximum=512),
            "width": Size(512),
            "heads": Size(8, divides="width"),
            "kv_heads": Size(8, divides="heads", follows=("heads", lambda heads: heads)),
            "ffn": Size(1536, follows=("width", _llamas_ffn)),
            "experts": Size(1, maximum=4096, picks_layers=True),
            "active_experts": Size(1, follows=("experts", lambda experts: min(2, experts))),
            "vocab": Size(32000),
            "length": Size(128),
        },
        depth="layers",
        refine=_refine,
    )
]
