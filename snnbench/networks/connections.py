"""How one layer hears another. Maps of values are (rows, height, width, channels)."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from snnbench.space import Array

Shape = tuple[int, int, int]  # channels, height, width. A sequence has height 1, and a plain vector is (n, 1, 1).
Sides = tuple[int, int]  # of the height, and of the width


@dataclass(frozen=True)
class Window:
    """It slides over a map, for a convolution or for pooling."""

    size: Sides = (1, 1)
    stride: Sides = (1, 1)
    before: Sides = (0, 0)  # padding at the top and on the left
    after: Sides = (0, 0)

    @property
    def area(self) -> int:
        return math.prod(self.size)

    @property
    def is_padded(self) -> bool:
        return any(self.before + self.after)

    def shape_after(self, shape: Shape) -> Shape:
        axes = zip(shape[1:], self.size, self.stride, self.before, self.after, strict=True)
        height, width = ((side + before + after - size) // stride + 1 for side, size, stride, before, after in axes)
        return shape[0], height, width

    def over(self, x: Array) -> Array:
        """A view (rows, height, width, channels, *size), with zeros as the padding."""
        if self.is_padded:
            x = np.pad(x, [(0, 0), *zip(self.before, self.after, strict=True), (0, 0)])
        return sliding_window_view(x, self.size, axis=(1, 2))[:, :: self.stride[0], :: self.stride[1]]

    def reduce(self, combine: np.ufunc, x: Array) -> Array:
        windows = self.over(x)
        result = windows[..., 0, 0].copy()
        for row, column in list(np.ndindex(self.size))[1:]:
            combine(result, windows[..., row, column], out=result)
        return result


@dataclass(frozen=True, eq=False)
class Connection:
    """Average pooling, if any, and then a convolution. A dense connection's window covers its whole source.

    A skip connection has `taps`: each of its output channels hears a single value of the window.
    """

    source: int  # 0 is the network's input, and n its nth node
    weights: Array  # (outputs, inputs, height, width); of a skip connection (outputs,)
    window: Window = Window()
    pools: tuple[Window, ...] = ()
    taps: Array | None = None  # (outputs,): places in the window, counted by channel, row and column

    @classmethod
    def dense(cls, source: int, weights: Array, shape: Shape | None = None) -> "Connection":
        """From weights (outputs, inputs), the inputs in the order channel, row, column."""
        shape = shape or (weights.shape[1], 1, 1)
        return cls(source, weights.reshape(len(weights), *shape), Window(shape[1:]))

    def pooled_shape(self, shape: Shape) -> Shape:
        for pool in self.pools:
            shape = pool.shape_after(shape)
        return shape

    def shape_after(self, shape: Shape) -> Shape:
        return len(self.weights), *self.window.shape_after(self.pooled_shape(shape))[1:]

    def kernel(self, inputs: int) -> Array:
        """All weights, (outputs, inputs, height, width)."""
        if self.taps is None:
            return self.weights
        kernel = np.zeros((len(self.weights), inputs * self.window.area), self.weights.dtype)
        kernel[np.arange(len(kernel)), self.taps] = self.weights
        return kernel.reshape(len(kernel), inputs, *self.window.size)

    def scaled(self, outputs: Array | float = 1, inputs: Array | float = 1) -> "Connection":
        """With a factor for each output channel, and one for each input channel."""
        if self.taps is None:
            factors = np.reshape(outputs, (-1, 1, 1, 1)) * np.reshape(inputs, (-1, 1, 1))
        else:
            factors = outputs * np.take(inputs, self.taps // self.window.area if np.ndim(inputs) else 0)
        return replace(self, weights=(self.weights * factors).astype(self.weights.dtype))

    def summed(self, x: Array) -> Array:
        """Over the windows of its pooling."""
        for pool in self.pools:
            x = pool.reduce(np.add, x)
        return x

    def pooled(self, x: Array) -> Array:
        return self.summed(x) / math.prod(pool.area for pool in self.pools) if self.pools else x

    def __call__(self, x: Array) -> Array:
        windows = self.window.over(self.pooled(x))
        shape = (*windows.shape[:3], -1)
        if self.taps is not None:
            return windows.reshape(shape)[..., self.taps] * self.weights
        weights = self.weights
        if shape[1:3] != (1, 1):  # the windows are copied faster with their channels last
            windows, weights = np.moveaxis(windows, 3, 5), np.moveaxis(weights, 1, 3)
        return (windows.reshape(math.prod(shape[:3]), -1) @ weights.reshape(len(weights), -1).T).reshape(shape)
