"""Reads a user's network from an ONNX file."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator

from snnbench.errors import InputError
from snnbench.files import require_file
from snnbench.networks.exchange.importing import Builder, probe, refusal, sides_of
from snnbench.networks.network import Network
from snnbench.space import Array

_RESHAPING = {"Flatten", "Reshape", "Squeeze", "Unsqueeze", "Identity", "Dropout", "Cast"}
_ENDINGS = {"Softmax", "LogSoftmax", "Sigmoid"}
_LINEAR = {"Gemm", "MatMul", "Conv", "AveragePool", "GlobalAveragePool", "ReduceMean", "BatchNormalization", "Pad"}
_ARITHMETIC = {"Add", "Sub", "Mul", "Div"}
_SUPPORTED = {"Relu"} | _RESHAPING | _ENDINGS | _LINEAR | _ARITHMETIC


def read_onnx(path: Path) -> Network:
    require_file(path)
    try:
        model = onnx.load(path)
        onnx.checker.check_model(model)
    except Exception as error:  # protobuf and the checker have error types of their own
        raise InputError(f"this is not a whole ONNX file ({str(error)[:200]}).") from None
    graph = model.graph
    inputs = [value for value in graph.input if value.name not in {tensor.name for tensor in graph.initializer}]
    if len(inputs) != 1 or len(graph.output) != 1:
        raise InputError("the network must have one input and one output.")
    rows, *shape = [side.dim_value for side in inputs[0].type.tensor_type.shape.dim] or [0]
    if not (shape and all(shape)):
        raise InputError("the input must be a batch of a fixed shape. Export it with only the batch axis dynamic.")

    chain = _data_path(graph, inputs[0].name)

    # One run gives every constant that the graph computes, and the outputs to check ours against.
    x = probe(tuple(shape), rows or 3).astype(
        onnx.helper.tensor_dtype_to_np_dtype(inputs[0].type.tensor_type.elem_type)
    )
    try:
        values: Any = ReferenceEvaluator(model).run(None, {inputs[0].name: x}, intermediate=True)
    except Exception as error:
        raise InputError(f"this network does not run ({str(error)[:200]}).") from None
    builder = Builder(tuple(shape))
    for node, source in chain:
        constants = [values[name] if name else None for name in node.input if name != source]
        _add(builder, node, [*constants, None, None], values[source], values[node.output[0]])
    return builder.finish(x, values[graph.output[0].name])


def _data_path(graph: Any, current: str) -> list[tuple[Any, str]]:
    """The nodes that the data passes, each with its input. Others only work out shapes, as in x.view(len(x), -1)."""
    chain, past = [], set[str]()
    for node in graph.node:
        name, on_path = (
            f"The operation {node.op_type}",
            node.op_type != "Shape" and ({current} | past) & set(node.input),
        )
        if node.domain not in ("", "ai.onnx") or node.op_type in ("Loop", "Scan", "If"):
            raise refusal(name)
        if not on_path:
            continue
        if node.op_type not in _SUPPORTED or (node.op_type in _ENDINGS and node.output[0] != graph.output[0].name):
            raise refusal(name)
        if past & set(node.input) or list(node.input).count(current) > 1:
            raise refusal(name, ", which joins branches or skips layers,")
        if node.input[0] != current and node.op_type not in ("Add", "Mul"):
            raise refusal(name, ", with the data as a later argument,")
        chain.append((node, current))
        past.add(current)
        current = node.output[0]
    return chain


def _add(builder: Builder, node: Any, constants: list[Any], before: Array, after: Array) -> None:
    kind, (first, second, *rest) = node.op_type, constants
    given = {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}
    stride, pads = sides_of(given.get("strides", 1), 1), np.reshape(given.get("pads", [0, 0]), (2, -1))
    plain = set(given.get("dilations", [1])) == {1}
    if given.get("auto_pad", b"").startswith(b"SAME"):
        kernel = np.array(given.get("kernel_shape") or first.shape[2:])
        total = ((np.array(after.shape[2:]) - 1) * given.get("strides", 1) + kernel - before.shape[2:]).clip(min=0)
        pads = np.array([total // 2, total - total // 2])
    if kind in ("Gemm", "MatMul"):
        weights = given.get("alpha", 1) * (first if given.get("transB") else first.T)
        builder.dense(weights, None if second is None else given.get("beta", 1) * second.ravel())
    elif kind == "Conv":
        plain = plain and given.get("group", 1) == 1 and bool((pads[0] == pads[1]).all())
        builder.convolution(first, second, stride, sides_of(pads[0], 0), plain)
    elif kind == "AveragePool":
        size = sides_of(given["kernel_shape"], 1)
        partial_windows = given.get("ceil_mode") and np.mod(np.subtract(builder.shape[1:], size), stride).any()
        builder.average_pool(size, stride, plain and not pads.any() and not partial_windows)
    elif kind in ("GlobalAveragePool", "ReduceMean") and after.size == len(before) * builder.shape[0]:
        builder.pool_to((1, 1))
    elif kind == "BatchNormalization":
        builder.batch_norm(rest[0], rest[1], first, second, given.get("epsilon", 1e-5))
    elif kind in _ARITHMETIC:
        scale, shift = {"Add": (1, first), "Sub": (1, -first), "Mul": (first, 0)}.get(kind) or (1 / first, 0)
        builder.affine(np.asarray(scale), np.asarray(shift))
    elif kind == "Relu":
        builder.relu()
    elif kind in _RESHAPING and after.ndim > 2 and after.shape != before.shape:
        builder.reshape(after.shape[1:])
    elif before.size != after.size:
        raise refusal(f"The operation {kind}", " in this form")
