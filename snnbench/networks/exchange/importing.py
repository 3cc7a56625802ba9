"""Builds our plain network from another library's operations, one at a time, folding what is linear."""

import math
from dataclasses import replace

import numpy as np

from snnbench.errors import InputError
from snnbench.networks.network import AveragePool, Convolution, Dense, Layer, Network, Shape, Sides, softmax
from snnbench.space import Array

_ADVICE = {"maxpool": " Max pooling gives wrong rates on spikes; train with average pooling."}


def refusal(operation: str, reason: str = "") -> InputError:
    advice = next((text for word, text in _ADVICE.items() if word in operation.lower().replace("_", "")), "")
    return InputError(
        f"{operation}{reason} cannot be converted to spikes.{advice} A network may be a chain of linear layers, "
        "convolutions, average pooling, batch norm, ReLU, flattening and dropout, with a softmax at the end."
    )


def sides_of(values: object, missing: int) -> Sides:
    """A 1-D operation's size, stride or padding as that of a 2-D one of height 1."""
    sides = [int(side) for side in np.ravel(values)]  # type: ignore[call-overload]
    return (missing, sides[0]) if len(sides) == 1 else (sides[0], sides[1])


class Builder:
    def __init__(self, shape: tuple[int, ...]) -> None:
        """`shape` is one input's: (values,), (channels, length) or (channels, height, width)."""
        if not 1 <= len(shape) <= 3:
            raise InputError(f"an input of shape {shape} is not a vector, a sequence or an image.")
        self._input: Shape = (shape[0], *[1, 1, *shape[1:]][-2:])  # type: ignore[assignment]
        self.shape = self._input
        self._layers: list[Layer] = []
        self._open = False  # the last layer has weights, and no ReLU yet
        self._pending: tuple[Array, Array] | None = None  # a scale and shift that the next layer must take over

    def _append(self, layer: Layer) -> None:
        self._layers.append(layer)
        self.shape = layer.shape_after(self.shape)
        self._open = not isinstance(layer, AveragePool)

    def dense(self, weights: Array, bias: Array | None) -> None:
        weights, bias = weights.astype(float), np.zeros(len(weights)) if bias is None else bias.astype(float)
        if weights.shape[1] != math.prod(self.shape):
            raise refusal("A linear layer", " over only a part of its input")
        if self._pending:
            scale, shift = (np.repeat(part, weights.shape[1] // len(part)) for part in self._pending)
            weights, bias, self._pending = weights * scale, bias + weights @ shift, None
        if self._open:
            if not isinstance(last := self._layers.pop(), Dense):
                raise refusal("A linear layer", " straight after a convolution, with no ReLU between,")
            weights, bias = weights @ last.weights, bias + weights @ last.bias
        self._append(Dense(weights, bias))

    def convolution(self, weights: Array, bias: Array | None, stride: Sides, padding: Sides, plain: bool) -> None:
        """`plain` says that it has no groups, no dilation, and the same zero padding on both sides."""
        if not plain:
            raise refusal("A convolution", " with groups, dilation, or uneven or non-zero padding")
        if self._open:
            raise refusal("A convolution", " straight after another layer, with no ReLU between,")
        weights = weights.astype(float).reshape(*weights.shape[:2], -1, weights.shape[-1])
        bias = np.zeros(len(weights)) if bias is None else bias.astype(float)
        if self._pending:
            scale, shift = self._pending
            if any(padding) and shift.any():
                raise refusal("Batch norm", " in front of a padded convolution")
            weights, bias, self._pending = weights * scale[:, None, None], bias + weights.sum(axis=(2, 3)) @ shift, None
        self._append(Convolution(weights, bias, stride, padding))

    def average_pool(self, size: Sides, stride: Sides, plain: bool = True) -> None:
        if not plain:
            raise refusal("Average pooling", " with padding or partial windows")
        pool = AveragePool(size, stride)
        if size == stride == (1, 1):
            return
        if not (self._open and isinstance(last := self._layers[-1], Convolution)):
            self._append(pool)
            return
        # Before the ReLU, a convolution and its pooling are one wider convolution.
        kernel = np.array(last.weights.shape[2:])
        weights = np.zeros((*last.weights.shape[:2], *(kernel + (np.array(size) - 1) * last.stride)))
        for y, x in np.array(list(np.ndindex(size))) * last.stride:
            weights[:, :, y : y + kernel[0], x : x + kernel[1]] += last.weights / math.prod(size)
        self._layers[-1] = replace(last, weights=weights, stride=sides_of(np.multiply(stride, last.stride), 1))
        self.shape = pool.shape_after(self.shape)

    def pool_to(self, sides: Sides) -> None:
        size = sides_of(np.floor_divide(self.shape[1:], sides), 1)
        self.average_pool(size, size, plain=not np.mod(self.shape[1:], sides).any())

    def affine(self, scale: Array, shift: Array) -> None:
        """x * scale + shift, with one entry a channel, or one for all."""
        scale, shift = (np.ravel(part).astype(float) for part in np.broadcast_arrays(scale, shift))
        if len(scale) == 1:
            scale, shift = np.repeat(scale, self.shape[0]), np.repeat(shift, self.shape[0])
        if self._open and not isinstance(last := self._layers[-1], AveragePool) and len(scale) == len(last.bias):
            weights = last.weights * scale.reshape(-1, *[1] * (last.weights.ndim - 1))
            self._layers[-1] = replace(last, weights=weights, bias=last.bias * scale + shift)
        elif self._open or (self._pending and len(self._pending[0]) != len(scale)):
            raise refusal("Scaling", " that is not by channel")
        else:
            old_scale, old_shift = self._pending or (1, 0)
            self._pending = old_scale * scale, old_shift * scale + shift

    def batch_norm(
        self, mean: Array, variance: Array, gain: Array | float, offset: Array | float, epsilon: float
    ) -> None:
        scale = gain / np.sqrt(variance.astype(float) + epsilon)
        self.affine(scale, offset - mean * scale)

    def reshape(self, shape: tuple[int, ...]) -> None:
        """Give the values sides. Only an input can get new ones; later, sides of length 1 may come and go."""
        if not (self._layers or self._pending):
            self._input = self.shape = Builder(shape).shape
        elif [side for side in shape if side > 1] != [side for side in self.shape if side > 1]:
            raise refusal("Reshaping", " in the middle of a network, other than flattening,")

    def relu(self) -> None:
        if self._pending or not any(not isinstance(layer, AveragePool) for layer in self._layers):
            raise refusal("A ReLU", " that follows no linear layer or convolution")
        self._open = False

    def finish(self, x: Array, expected: Array) -> Network:
        """The network, once it has given the original's logits or probabilities `expected` for the rows `x`."""
        if not self._open or not isinstance(self._layers[-1], Dense):
            raise InputError("the network must end in a linear layer with one output a class.")
        if not any(not isinstance(layer, AveragePool) for layer in self._layers[:-1]):
            raise InputError("the network has no hidden layer, so nothing would spike.")
        layers = [
            part
            if isinstance(part, AveragePool)
            else replace(part, weights=_single(part.weights), bias=_single(part.bias))
            for part in self._layers
        ]
        found = Network(self._input, tuple(layers)).logits(x.reshape(len(x), -1)).astype(float)
        odds = softmax(found)
        forms = found, odds, np.log(odds + 1e-300), (1 + np.tanh(found / 2)) / 2
        expected = expected.reshape(len(x), -1)
        if not any(
            f.shape == expected.shape and np.allclose(f, expected, 1e-3, 1e-3 * np.abs(expected).max()) for f in forms
        ):
            raise InputError("the imported network gives other outputs than the original, so it is not used.")
        last = layers[-1]
        if isinstance(last, Dense) and len(last.bias) == 1:  # one logit for two classes
            layers[-1] = Dense(_single(last.weights * [[-0.5], [0.5]]), _single(last.bias * [-0.5, 0.5]))
        return Network(self._input, tuple(layers))


def _single(array: Array) -> Array:
    return np.ascontiguousarray(array, np.float32)


def probe(shape: tuple[int, ...], rows: int) -> Array:
    return np.random.default_rng(0).normal(size=(rows, *shape)).astype(np.float32)
