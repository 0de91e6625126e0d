"""ParaDnn's real models, other than ResNet-50 and the Transformer."""

from workers.models.graph import Graph, GraphBuilder
from workers.models.model import Model
from workers.models.ops import (
    RELU,
    Add,
    AveragePool,
    BatchNorm,
    Concat,
    Conv,
    Dense,
    Dropout,
    Flatten,
    MaxPool,
    Mean,
    Upsample,
)
from workers.models.zoo.resnet import add_resnet, same_conv

_ANCHORS, _CLASSES = 9, 90


def _retinanet() -> Graph:
    net, conv = GraphBuilder((640, 640, 3)), Conv(256, 3, padding=1)
    _, *features, top = add_resnet(net, 64, [3, 4, 6, 3], bottleneck=True)
    merged = [net.add(Conv(256, 1), top)]
    for feature in reversed(features):
        merged.append(
            net.add(Add(), net.add(Conv(256, 1), feature), net.add(Upsample(), merged[-1]))
        )
    levels = [net.add(conv, level) for level in merged]
    levels.append(net.add(Conv(256, 3, stride=2, padding=1), top))
    levels.append(net.chain(RELU, Conv(256, 3, stride=2, padding=1)))

    outputs = []
    for values in (_CLASSES, 4):  # each head has one set of weights for all levels
        net.last = levels[0]
        head = [net.add(op) for op in [*[conv, RELU] * 4, Conv(_ANCHORS * values, 3, padding=1)]]
        outputs.append(net.add(Flatten()))
        for level in levels[1:]:
            for layer in head:
                level = net.repeat(layer, level)
            outputs.append(net.add(Flatten()))
    net.add(Concat(), *outputs)
    return net.graph("squared_error")


def _densenet() -> Graph:
    net, norm = GraphBuilder((224, 224, 3)), [BatchNorm(), RELU]
    net.chain(same_conv(64, 7, 2), *norm, MaxPool(3, 2, 1))
    for index, count in enumerate([6, 12, 24, 16]):
        if index:
            net.chain(*norm, same_conv(net.features // 2, 1), AveragePool(2, 2))
        for _ in range(count):
            net.add(
                Concat(), net.last, net.chain(*norm, same_conv(128, 1), *norm, same_conv(32, 3))
            )
            net.end_block()
    net.chain(*norm, Mean(), Dense(1000))
    return net.graph()


def _mobilenet() -> Graph:
    net, norm = GraphBuilder((224, 224, 3)), [BatchNorm(), RELU]
    net.chain(same_conv(32, 3, 2), *norm)
    for filters in [64, 128, 128, 256, 256, *[512] * 6, 1024, 1024]:
        channels = net.features
        stride = 2 if 64 <= channels < filters else 1
        net.chain(same_conv(channels, 3, stride, groups=channels), *norm)
        net.chain(same_conv(filters, 1), *norm)
        net.end_block()
    net.chain(Mean(), Dense(1000))
    return net.graph()


def _squeezenet() -> Graph:
    net = GraphBuilder((227, 227, 3))
    net.chain(Conv(96, 7, stride=2), RELU)
    for widths in ([16, 16, 32], [32, 48, 48, 64], [64]):
        net.add(MaxPool(3, 2))
        for width in widths:
            squeezed = net.chain(Conv(width, 1), RELU)
            expand = Conv(4 * width, 1), Conv(4 * width, 3, padding=1)
            net.add(Concat(), *(net.chain(conv, RELU, on=squeezed) for conv in expand))
    net.chain(Dropout(), Conv(1000, 1), RELU, Mean())
    return net.graph()


MODELS = [
    Model("retinanet", "RetinaNet on ResNet-50, for 640×640 and 90 classes", _retinanet, batch=8),
    Model("densenet", "DenseNet-121", _densenet, batch=32),
    Model("mobilenet", "MobileNet v1 at full width", _mobilenet, batch=32),
    Model("squeezenet", "SqueezeNet 1.0", _squeezenet, batch=32),
]
