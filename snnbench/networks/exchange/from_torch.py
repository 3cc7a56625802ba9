"""Reads a user's network from a PyTorch module, by tracing its `forward`."""

import copy
import re
from typing import Any

import numpy as np
import torch
from torch import fx, nn

from snnbench.errors import InputError
from snnbench.networks.exchange.importing import Builder, probe, refusal, sides_of
from snnbench.networks.network import Network

_RESHAPING = re.compile(r"(un)?flatten|view|reshape|(un)?squeeze|identity|contiguous|(alpha)?dropout(\dd)?")
_ENDINGS = {"softmax", "logsoftmax", "sigmoid"}


class _Recorder(fx.Interpreter):
    """Runs the traced graph once, and hands each operation on the data to a builder."""

    def __init__(self, module: Any, builder: Builder) -> None:
        super().__init__(module, garbage_collect_values=False)
        self.builder, self.extra_traceback = builder, False
        self.chain: list[Any] = []

    def run_node(self, node: Any) -> Any:
        result = super().run_node(node)
        sources = [source for source in node.all_input_nodes if source in self.chain]
        if node.op == "placeholder":
            self.chain.append(node)
        elif sources and node.op != "output" and isinstance(result, torch.Tensor):
            part = self.fetch_attr(node.target) if node.op == "call_module" else None
            name = type(part).__name__ if part is not None else getattr(node.target, "__name__", str(node.target))
            if sources != self.chain[-1:]:
                raise refusal(f"The operation {name}", ", which joins branches or skips layers,")
            is_last = all(user.op == "output" for user in node.users)
            args, kwargs = self.fetch_args_kwargs_from_env(node)
            self._add(name, part, args, kwargs, result, is_last)
            self.chain.append(node)
        return result

    def _add(self, name: str, part: Any, args: Any, kwargs: Any, result: Any, is_last: bool) -> None:
        builder, kind, sides = self.builder, name.lower().replace("_", ""), result.ndim - 2
        if isinstance(part, nn.Linear):
            builder.dense(_array(part.weight), _array(part.bias))
        elif isinstance(part, nn.Conv1d | nn.Conv2d):
            same = [(size - 1) / 2 for size in part.kernel_size]
            padding = {"valid": [0] * sides, "same": same}.get(part.padding, part.padding)
            plain = part.groups == 1 and set(part.dilation) == {1} and part.padding_mode == "zeros"
            plain = plain and not np.mod(padding, 1).any()
            builder.convolution(
                _array(part.weight), _array(part.bias), sides_of(part.stride, 1), sides_of(padding, 0), plain
            )
        elif isinstance(part, nn.BatchNorm1d | nn.BatchNorm2d) and part.running_mean is not None:
            gain, offset = (_array(part.weight), _array(part.bias)) if part.affine else (1, 0)
            builder.batch_norm(_array(part.running_mean), _array(part.running_var), gain, offset, part.eps)
        elif kind in ("avgpool1d", "avgpool2d"):
            given = (
                vars(part)
                if part is not None
                else dict(zip(["input", "kernel_size", "stride", "padding"], args, strict=False)) | kwargs
            )
            size, stride = (
                sides_of(np.resize(v, sides), 1)
                for v in (given["kernel_size"], given.get("stride") or given["kernel_size"])
            )
            builder.average_pool(size, stride, not np.any(given.get("padding", 0)))
            if builder.shape[1:] != sides_of(result.shape[2:], 1):
                raise refusal(name, " with partial windows")
        elif kind in ("adaptiveavgpool1d", "adaptiveavgpool2d"):
            builder.pool_to(sides_of(result.shape[2:], 1))
        elif kind == "mean" and result.numel() == len(args[0]) * builder.shape[0]:
            builder.pool_to((1, 1))
        elif kind == "relu":
            builder.relu()
        elif _RESHAPING.fullmatch(kind):
            if result.ndim > 2 and result.shape != args[0].shape:
                builder.reshape(tuple(result.shape[1:]))
        elif not (kind in _ENDINGS and is_last):
            raise refusal(f"The operation {name}")


def _array(tensor: Any) -> Any:
    return None if tensor is None else tensor.detach().numpy()


def from_module(module: Any, shape: tuple[int, ...]) -> Network:
    """`shape` is one input's, without the batch. The module itself is left as it is."""
    module, x, builder = copy.deepcopy(module).cpu().float().eval(), probe(shape, 3), Builder(shape)
    with torch.no_grad():
        try:
            expected, traced = module(torch.tensor(x)).numpy(), fx.symbolic_trace(module)
        except Exception as error:  # it is the user's code that runs
            raise InputError(f"the module cannot be traced on inputs of shape {shape}: {error}") from None
        _Recorder(traced, builder).run(torch.tensor(x))
    return builder.finish(x, expected)
