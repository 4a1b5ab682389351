"""The ONNX graphs of DINOv2 and SigLIP, from a checkpoint's weights."""

from math import isqrt

import numpy as np

from ..._utils.typing import FloatArray
from ._checkpoint import Checkpoint, EncoderConfig
from ._transformer import MLP, Affine, Int8TransformerBuilder, Layer, TransformerBuilder


def build_dinov2_graph(checkpoint: Checkpoint, size: int, precision: str) -> bytes:
    """Map pixels to the normalised class token."""
    graph = _create_builder(checkpoint.image_config, precision)
    positions = checkpoint.read_tensor("embeddings.position_embeddings")[0]
    class_token = checkpoint.read_tensor("embeddings.cls_token")[0] + positions[0]
    projection = _read_affine(checkpoint, "embeddings.patch_embeddings.projection")
    x = _add_patch_embedding(graph, projection, positions[1:], size)
    x = graph.add_node("Concat", class_token, x, axis=0)
    layers = [
        _read_dinov2_layer(checkpoint, f"encoder.layer.{i}")
        for i in range(checkpoint.image_config.num_hidden_layers)
    ]
    x = graph.add_encoder(x, layers, pooled_token=0)
    x = graph.add_norm(x, _read_affine(checkpoint, "layernorm"))
    return graph.serialize((1, 3, size, size), x)


def build_siglip_graph(checkpoint: Checkpoint, size: int, precision: str) -> bytes:
    """Map pixels to the output of the attention-pooling head."""
    config, head = checkpoint.image_config, "vision_model.head"
    graph = _create_builder(config, precision)
    embeddings = "vision_model.embeddings"
    positions = checkpoint.read_tensor(f"{embeddings}.position_embedding.weight")
    projection = _read_affine(checkpoint, f"{embeddings}.patch_embedding")
    x = _add_patch_embedding(graph, projection, positions, size)
    x = graph.add_encoder(x, _read_siglip_layers(checkpoint, "vision_model", config))

    weight = checkpoint.read_tensor(f"{head}.attention.in_proj_weight")
    bias = checkpoint.read_tensor(f"{head}.attention.in_proj_bias")
    width = config.hidden_size
    query = checkpoint.read_tensor(f"{head}.probe") @ weight[:width].T + bias[:width]
    norm = _read_affine(checkpoint, "vision_model.post_layernorm")
    projections = graph.add_linear(x, Affine(weight[width:], bias[width:]), norm)
    key, value = graph.add_split(projections, 2, width)
    output = _read_affine(checkpoint, f"{head}.attention.out_proj")
    x = graph.add_attention(query, key, value, output)
    x = graph.add_mlp(x, _read_mlp(checkpoint, head, "layernorm"))
    return graph.serialize((1, 3, size, size), x)


def build_siglip_text_graph(checkpoint: Checkpoint, precision: str) -> bytes:
    """Map rows of the token table, which is not in the graph, to the last token."""
    config = checkpoint.get_text_config()
    graph = _create_builder(config, precision)
    positions = checkpoint.read_tensor(
        "text_model.embeddings.position_embedding.weight"
    )
    layers = _read_siglip_layers(checkpoint, "text_model", config)
    x = graph.add_node("Add", graph.add_reshape("input", *positions.shape), positions)
    x = graph.add_encoder(x, layers, pooled_token=-1)
    norm = _read_affine(checkpoint, "text_model.final_layer_norm")
    x = graph.add_linear(x, _read_affine(checkpoint, "text_model.head"), norm)
    return graph.serialize((1, *positions.shape), x)


def _create_builder(config: EncoderConfig, precision: str) -> TransformerBuilder:
    builder = Int8TransformerBuilder if precision == "int8" else TransformerBuilder
    return builder(config.num_attention_heads, config.layer_norm_eps, config.hidden_act)


def _add_patch_embedding(
    graph: TransformerBuilder, projection: Affine, positions: FloatArray, size: int
) -> str:
    """Embed the patches, with `positions` interpolated from the training grid."""
    width, _, _, patch_size = projection.weight.shape
    patches = graph.add_node("Conv", "input", *projection, strides=[patch_size] * 2)
    grid = positions.T.reshape(1, width, isqrt(len(positions)), -1)
    shape = np.array([1, width, *[size // patch_size] * 2], np.int64)
    resized = graph.add_node("Resize", grid, "", "", shape, mode="cubic")
    x = graph.add_reshape(graph.add_node("Add", patches, resized), width, -1)
    return graph.add_node("Transpose", x)


def _read_dinov2_layer(checkpoint: Checkpoint, prefix: str) -> Layer:
    def fold_layer_scale(linear: Affine, index: int) -> Affine:
        scale = checkpoint.read_tensor(f"{prefix}.layer_scale{index}.lambda1")
        return Affine(scale[:, None] * linear.weight, scale * linear.bias)

    names = [f"{prefix}.attention.attention.{x}" for x in ("query", "key", "value")]
    output = _read_affine(checkpoint, f"{prefix}.attention.output.dense")
    mlp = _read_mlp(checkpoint, prefix, "norm2")
    return Layer(
        _read_affine(checkpoint, f"{prefix}.norm1"),
        _read_affine(checkpoint, *names),
        fold_layer_scale(output, 1),
        mlp._replace(output=fold_layer_scale(mlp.output, 2)),
    )


def _read_siglip_layers(
    checkpoint: Checkpoint, tower: str, config: EncoderConfig
) -> list[Layer]:
    prefixes = (f"{tower}.encoder.layers.{i}" for i in range(config.num_hidden_layers))
    return [
        Layer(
            _read_affine(checkpoint, f"{prefix}.layer_norm1"),
            _read_affine(checkpoint, *(f"{prefix}.self_attn.{x}_proj" for x in "qkv")),
            _read_affine(checkpoint, f"{prefix}.self_attn.out_proj"),
            _read_mlp(checkpoint, prefix, "layer_norm2"),
        )
        for prefix in prefixes
    ]


def _read_mlp(checkpoint: Checkpoint, prefix: str, norm: str) -> MLP:
    names = norm, "mlp.fc1", "mlp.fc2"
    return MLP(*(_read_affine(checkpoint, f"{prefix}.{name}") for name in names))


def _read_affine(checkpoint: Checkpoint, *names: str) -> Affine:
    """Read the layers `names`, and concatenate their outputs."""
    weights = [checkpoint.read_tensor(f"{name}.weight") for name in names]
    biases = [checkpoint.read_tensor(f"{name}.bias") for name in names]
    return Affine(np.concatenate(weights), np.concatenate(biases))
