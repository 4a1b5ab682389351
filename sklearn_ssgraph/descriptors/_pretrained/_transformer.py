"""Build the ONNX graph of a pre-norm transformer encoder, for one sequence.

Activations have the shape (n_tokens, n_channels). With no batch axis, an embedding
cannot depend on other images, even through the range of a quantized tensor.
"""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from ..._utils.typing import Array, FloatArray
from ._quantization import (
    BLOCK_SIZE,
    HADAMARD,
    compute_smoothing_factors,
    quantize_weight,
    rotate_channels,
)

# The name of a value in the graph, or a constant.
Operand: TypeAlias = str | Array | np.generic

_OPSETS = {"": 20, "com.microsoft": 1}
_RUNTIME_OPERATORS = (
    "DynamicQuantizeMatMul",
    "FastGelu",
    "MatMulIntegerToFloat",
    "MultiHeadAttention",
)
# The minimum of GELU, and how many of the 256 quantization levels are negative.
_GELU_MIN, _GELU_ZERO_POINT = -0.17, 24


class Affine(NamedTuple):
    """The parameters of a layer norm, or of a linear layer: (n_outputs, n_inputs)."""

    weight: FloatArray
    bias: FloatArray


class MLP(NamedTuple):
    norm: Affine
    hidden: Affine
    output: Affine


class Layer(NamedTuple):
    norm: Affine
    query_key_value: Affine
    attention_output: Affine
    mlp: MLP


class TransformerBuilder:
    """Collects nodes, in float32. Each ``add_`` method returns its output's name."""

    def __init__(self, n_heads: int, epsilon: float, activation: str) -> None:
        self._n_heads, self._epsilon = n_heads, epsilon
        self._activation = activation
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def add_node(self, operator: str, *operands: Operand, **attributes: object) -> str:
        """Add an ONNX operator with one output."""
        inputs = [x if isinstance(x, str) else self._add_constant(x) for x in operands]
        output = f"{operator}_{len(self._nodes)}"
        node = helper.make_node(operator, inputs, [output], output)
        node.domain = "com.microsoft" if operator in _RUNTIME_OPERATORS else ""
        node.attribute.extend(
            map(helper.make_attribute, attributes, attributes.values())
        )
        self._nodes.append(node)
        return output

    def add_reshape(self, x: Operand, *shape: int) -> str:
        return self.add_node("Reshape", x, np.array(shape, np.int64))

    def add_norm(self, x: str, norm: Affine) -> str:
        return self.add_node("LayerNormalization", x, *norm, epsilon=self._epsilon)

    def add_linear(self, x: str, linear: Affine, norm: Affine | None = None) -> str:
        """Add a linear layer, preceded by any layer norm."""
        x = x if norm is None else self.add_norm(x, norm)
        return self.add_node("Gemm", x, *linear, transB=1)

    def add_attention(
        self, query: Operand, key: str, value: str, output: Affine
    ) -> str:
        """Add multi-head attention and its output projection."""
        width = output.weight.shape[1]
        batches = (self.add_reshape(x, 1, -1, width) for x in (query, key, value))
        x = self.add_node("MultiHeadAttention", *batches, num_heads=self._n_heads)
        return self.add_linear(self.add_reshape(x, -1, width), output)

    def add_mlp(self, x: str, mlp: MLP) -> str:
        """Add a feed-forward block and its residual connection."""
        hidden = self._add_gelu(self.add_linear(x, mlp.hidden, mlp.norm))
        return self.add_node("Add", x, self._add_mlp_output(hidden, mlp.output))

    def add_split(self, x: str, n_parts: int, width: int) -> list[str]:
        """Split the channels of `x` into `n_parts` parts of `width` channels."""
        bounds = (
            np.array([[i * width], [(i + 1) * width], [1]]) for i in range(n_parts)
        )
        return [self.add_node("Slice", x, *part.astype(np.int64)) for part in bounds]

    def add_encoder(
        self, x: str, layers: Sequence[Layer], pooled_token: int | None = None
    ) -> str:
        """Add the layers. Given `pooled_token`, the last one computes only that row."""
        for layer in layers:
            projections = self.add_linear(x, layer.query_key_value, layer.norm)
            query, key, value = self.add_split(projections, 3, len(layer.norm.bias))
            if pooled_token is not None and layer is layers[-1]:
                index = np.array([pooled_token], np.int64)
                x, query = (self.add_node("Gather", rows, index) for rows in (x, query))
            update = self.add_attention(query, key, value, layer.attention_output)
            x = self.add_mlp(self.add_node("Add", x, update), layer.mlp)
        return x

    def serialize(self, input_shape: Sequence[int], output: str) -> bytes:
        """Return the model that computes `output` from the value named "input"."""
        inputs = [
            helper.make_tensor_value_info("input", TensorProto.FLOAT, input_shape)
        ]
        outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, None)]
        graph = helper.make_graph(
            self._nodes, "encoder", inputs, outputs, self._constants
        )
        opsets = [helper.make_opsetid(*item) for item in _OPSETS.items()]
        return helper.make_model(
            graph, opset_imports=opsets, ir_version=9
        ).SerializeToString()

    def _add_gelu(self, x: str) -> str:
        return self.add_node("Gelu" if self._activation == "gelu" else "FastGelu", x)

    def _add_mlp_output(self, hidden: str, linear: Affine) -> str:
        return self.add_linear(hidden, linear)

    def _add_constant(self, value: Array | np.generic) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name


class Int8TransformerBuilder(TransformerBuilder):
    """Runs the linear layers in int8, with dynamic ranges for the activations.

    A few channels and a few tokens of a vision transformer are far larger than the
    rest, which one range for all would round to zero.
    """

    def _add_gelu(self, x: str) -> str:
        """Use the tanh approximation, whose error is far below a quantization step."""
        return self.add_node("FastGelu", x)

    def add_linear(self, x: str, linear: Affine, norm: Affine | None = None) -> str:
        """Equalise the channels, by smoothing and a Hadamard transform."""
        weight, bias = linear
        if norm is not None:
            weight, bias = weight * norm.weight, bias + weight @ norm.bias
            factors = compute_smoothing_factors(weight)
            weight = weight / factors
            x = self.add_norm(x, Affine(factors, np.zeros_like(factors)))
        blocks = self.add_node("MatMul", self.add_reshape(x, -1, BLOCK_SIZE), HADAMARD)
        x = self.add_reshape(blocks, -1, weight.shape[1])
        values, scales = quantize_weight(rotate_channels(weight))
        return self.add_node("DynamicQuantizeMatMul", x, values, scales, "", bias)

    def _add_mlp_output(self, hidden: str, linear: Affine) -> str:
        """Quantize each token by its own maximum, above GELU's fixed minimum."""
        maxima = self.add_node("ReduceMax", hidden, np.array([1], np.int64))
        steps = self.add_node("Div", maxima, np.float32(255 - _GELU_ZERO_POINT))
        steps = self.add_node("Max", steps, np.float32(-_GELU_MIN / _GELU_ZERO_POINT))
        zero_point, flat_steps = np.uint8(_GELU_ZERO_POINT), self.add_reshape(steps, -1)
        zero_points = self.add_node(
            "Expand", zero_point, self.add_node("Shape", flat_steps)
        )
        x = self.add_node("QuantizeLinear", hidden, flat_steps, zero_points, axis=0)
        values, scales = quantize_weight(linear.weight)
        x = self.add_node(
            "MatMulIntegerToFloat", x, values, np.float32(1), scales, zero_point
        )
        return self.add_node("Add", self.add_node("Mul", x, steps), linear.bias)
