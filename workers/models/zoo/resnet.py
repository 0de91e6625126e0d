"""The body of ResNet v1, which three models share."""

from collections.abc import Sequence

from workers.models.graph import GraphBuilder
from workers.models.ops import RELU, Add, BatchNorm, Conv, MaxPool

# A branch's last scale starts small, as is usual, or deep networks would overflow 16 bits.
_END_OF_BRANCH = BatchNorm(scale=0.2)


def same_conv(filters: int, kernel: int, stride: int = 1, groups: int = 1) -> Conv:
    """Return a convolution that keeps the side, but for its stride. A batch norm adds the bias."""
    return Conv(filters, kernel, stride, kernel // 2, groups, bias=False)


def add_resnet(
    net: GraphBuilder, filters: int, blocks: Sequence[int], bottleneck: bool
) -> list[str]:
    """Add the layers, and return the last layer of each group."""
    net.chain(same_conv(filters, 7, 2), BatchNorm(), RELU, MaxPool(3, 2, 1))
    ends = []
    for group, count in enumerate(blocks):
        for index in range(count):
            stride = 2 if group and not index else 1
            _add_block(net, filters * 2**group, stride, bottleneck, project=not index)
        ends.append(net.last)
    return ends


def _add_block(net: GraphBuilder, width: int, stride: int, bottleneck: bool, project: bool) -> None:
    shortcut = net.last
    if bottleneck:
        net.chain(same_conv(width, 1), BatchNorm(), RELU)
    net.chain(same_conv(width, 3, stride), BatchNorm(), RELU)
    last = same_conv(4 * width, 1) if bottleneck else same_conv(width, 3)
    branch = net.chain(last, _END_OF_BRANCH)
    if project:
        shortcut = net.chain(same_conv(last.filters, 1, stride), BatchNorm(), on=shortcut)
    net.add(Add(), branch, shortcut)
    net.add(RELU)
    net.end_block()
