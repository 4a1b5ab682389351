"""`PretrainedEmbedding` and its back ends, which import their libraries on first use.

_estimator        parameters, and the steps of a descriptor
_backend          the interface, and the choice of back end, device and precision
_preprocessing    images to pixel tensors, and texts to token ids, for both back ends
_decoding         image files in worker processes, for a GPU
_torch            any transformers vision model, on any device
_onnx             DINOv2 and SigLIP on the CPU, from a cached ONNX graph, which needs:
  _architectures  the two models' weights, by their names in a checkpoint
  _transformer    the graph of a transformer encoder, in float32 or int8
  _quantization   the int8 weights
"""

from ._estimator import PretrainedEmbedding
