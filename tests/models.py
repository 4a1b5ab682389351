"""Tiny transformers models with random weights, and their reference embeddings."""

import json

import numpy as np
from PIL import Image
from skimage import data
from sklearn.preprocessing import normalize

IMAGES = [data.chelsea(), data.coins(), data.astronaut()[:90, :200]]
ENCODER = {
    "hidden_size": 64,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
}
WORDS = ["<pad>", "<unk>", "a", "cat", "dog", "<eos>"]
TEXT_ENCODER = ENCODER | {
    "vocab_size": len(WORDS),
    "max_position_embeddings": 8,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 5,
}


def save_model(directory, family, seed=0, auto_class="AutoModel"):
    """Write a model of `family`. Every weight is random, biases and norms included."""
    import torch
    import transformers as tf

    def square(side):
        return {"height": side, "width": side}

    vision = ENCODER | {"image_size": 64, "patch_size": 16}
    towers = {"vision_config": vision, "text_config": TEXT_ENCODER}
    stages = {"hidden_sizes": [8, 24], "depths": [1, 1]}
    stretch, crop = {"size": square(64)}, {"size": {"shortest_edge": 73}}
    crop["crop_size"] = square(64)
    # The configuration's class and arguments, then the image processor's.
    config_class, config, processor_class, processor = {
        "dinov2": ("Dinov2", vision | {"image_size": 112}, "Bit", crop),
        "siglip": ("Siglip", towers, "Siglip", stretch),
        "naflex": ("Siglip2", towers, "Siglip2", {}),
        "clip": ("CLIP", towers | {"projection_dim": 24}, "CLIP", crop),
        "vit": ("ViT", vision, "ViT", stretch),
        "tall": (
            "ViT",
            vision | {"image_size": (64, 32)},
            "ViT",
            {"size": {"height": 64, "width": 32}},
        ),
        "hiera": ("Hiera", {"embed_dim": 8, "depths": [1] * 4}, "Bit", {}),
        "mae": ("ViTMAE", vision, "ViT", stretch),
        "resnet": ("ResNet", stages, "ConvNext", {"size": {"shortest_edge": 56}}),
        "mobilevit": ("MobileViTV2", {"width_multiplier": 0.25}, "MobileViT", crop),
        "swin": ("Swin", {"embed_dim": 12, "depths": [2] * 4}, "ViT", {}),
    }[family]
    torch.manual_seed(seed)
    model = getattr(tf, auto_class).from_config(
        getattr(tf, f"{config_class}Config")(**config)
    )
    for parameter in model.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    model.save_pretrained(directory)
    getattr(tf, f"{processor_class}ImageProcessor")(**processor).save_pretrained(
        directory
    )
    if "text_config" in config:
        _save_tokenizer(directory)
    return directory


def _save_tokenizer(directory):
    from tokenizers import Tokenizer, models, pre_tokenizers, processors
    from transformers import PreTrainedTokenizerFast

    tokenizer = Tokenizer(
        models.WordLevel({w: i for i, w in enumerate(WORDS)}, "<unk>")
    )
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing(
        "$A <eos>", None, [("<eos>", 5)]
    )
    wrapper = PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>")
    wrapper.save_pretrained(directory)


def load_processor(name, **settings):
    from transformers.models.auto.image_processing_auto import AutoImageProcessor

    # With torchvision installed, the default resizes with other rounding.
    return AutoImageProcessor.from_pretrained(name, backend="pil", **settings)


def edit_json(path, **changes):
    """Set keys in a JSON file. None deletes a key."""
    config = json.loads(path.read_text()) | changes
    path.write_text(json.dumps({k: v for k, v in config.items() if v is not None}))


def embed_images(name, select_output=None, images=IMAGES, **settings):
    """Return transformers' unit vectors. `settings` override the image processor's."""
    import torch
    import transformers

    processor = load_processor(name, **settings)
    inputs = processor(
        [Image.fromarray(x).convert("RGB") for x in images], return_tensors="pt"
    )
    model = transformers.AutoModel.from_pretrained(name)
    with torch.inference_mode():
        if select_output:
            return normalize(select_output(model(**inputs)).flatten(1))
        if hasattr(model, "get_image_features"):
            output = model.get_image_features(**inputs, interpolate_pos_encoding=True)
            return normalize(output.pooler_output)
        return normalize(model(**inputs).pooler_output.flatten(1))


def embed_texts(name, texts, length):
    """Return transformers' unit vectors, of texts that are padded to `length`."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    options = {"padding": "max_length", "max_length": length, "truncation": True}
    token_ids = torch.tensor(tokenizer(texts, **options).input_ids)
    model = transformers.AutoModel.from_pretrained(name)
    with torch.inference_mode():
        return normalize(model.get_text_features(token_ids).pooler_output)


def compute_cosines(first, second):
    return np.einsum("ij,ij->i", first, second)
