"""DINOv2's vision transformer (Oquab et al. 2023) as an ONNX graph, built from its published weights."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

HEADS = 6
_EPSILON = 1e-6


def build_graph(
    weights: Mapping[str, NDArray[np.float32]], layers: Collection[int]
) -> tuple[bytes, dict[str, NDArray[np.float32]]]:
    """From `patches` (1 × N × 588) and their `places` (1 × (1 + N) × 384) to the tokens after each of `layers`.

    The constants come apart from the graph, by name, since every step of building one would copy them.
    """
    graph = _Graph(weights)
    projection = "embeddings.patch_embeddings.projection"
    matrix = weights[f"{projection}.weight"]
    patches = graph.add("MatMul", "patches", matrix.reshape(len(matrix), -1).T)
    patches = graph.add("Add", patches, weights[f"{projection}.bias"])
    tokens = graph.add("Add", graph.add("Concat", weights["embeddings.cls_token"], patches, axis=1), "places")
    for layer in range(1, max(layers) + 1):
        tokens = graph.block(tokens, f"encoder.layer.{layer - 1}")
        if layer in layers:
            graph.nodes.append(helper.make_node("Identity", [graph.norm(tokens, "layernorm")], [f"layer{layer}"]))
    inputs, outputs = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
        for names in (["patches", "places"], [f"layer{layer}" for layer in layers])
    )
    constants = [
        TensorProto(name=name, data_type=TensorProto.FLOAT, dims=values.shape, data_location=TensorProto.EXTERNAL)
        for name, values in graph.constants.items()
    ]
    for constant in constants:
        constant.external_data.add(key="location", value="memory")
    model = helper.make_model(
        helper.make_graph(graph.nodes, "dinov2", inputs, outputs, constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)],
        ir_version=8,
    )
    return bytes(model.SerializeToString()), graph.constants


class _Graph:
    def __init__(self, weights: Mapping[str, NDArray[np.float32]]) -> None:
        self._weights = weights
        self.nodes: list[Any] = []
        self.constants: dict[str, NDArray[np.float32]] = {}

    def add(self, operator: str, *inputs: str | NDArray[Any], **attributes: Any) -> str:
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def block(self, tokens: str, name: str) -> str:
        normed = self.norm(tokens, f"{name}.norm1")
        parts = [self._linear(normed, f"{name}.attention.attention.{part}") for part in ("query", "key", "value")]
        attended = self.add("MultiHeadAttention", *parts, num_heads=HEADS, domain="com.microsoft")
        tokens = self.add(
            "Add", tokens, self._linear(attended, f"{name}.attention.output.dense", f"{name}.layer_scale1")
        )
        hidden = self._linear(self.norm(tokens, f"{name}.norm2"), f"{name}.mlp.fc1")
        hidden = self.add("Gelu", hidden, domain="com.microsoft")
        return self.add("Add", tokens, self._linear(hidden, f"{name}.mlp.fc2", f"{name}.layer_scale2"))

    def norm(self, tokens: str, name: str) -> str:
        scale, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        return self.add("LayerNormalization", tokens, scale, bias, epsilon=_EPSILON)

    def _linear(self, tokens: str, name: str, scaled_by: str | None = None) -> str:
        matrix, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        if scaled_by:
            scale = self._weights[f"{scaled_by}.lambda1"]
            matrix, bias = matrix * scale[:, None], bias * scale
        return self.add("Add", self.add("MatMul", tokens, matrix.T), bias)

    def _constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        self.constants[name] = np.ascontiguousarray(values)
        return name
