"""Writes the tiny models that the tests load, with seeded random weights.

It also writes the vectors that `transformers` gives for drawn pictures and a few texts, with these and the real models.

Usage: fixtures.py brain/encoders/tests/models
"""

import io
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece
import torch
import transformers
from reference import DINOV2, RESNET, SIGLIP, Picture, reference, timm_name
from safetensors.torch import save_file
from tokenizers import processors
from transformers.convert_slow_tokenizer import SpmConverter

# Width and height. They are shrunk and enlarged, and cropped across and down.
SIZES = [(64, 48), (48, 61), (9, 7)]
TEXTS = ["the sink", "Where's my  MUG / cup?", "a red chair by the table " * 5, "Küche"]
HARD_TEXT = "Where's my  MUG / cup? <Küche> 冰箱 ﬁn"
IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
LAYERS = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}


def pattern(width: int, height: int) -> Picture:
    """The tests draw the same picture."""
    y, x, colour = np.indices((height, width, 3))
    return np.asarray((7 * x + 3 * y * (colour + 1) + x * y // 5) % 256, np.uint8)


def randomised(model: torch.nn.Module) -> Any:
    """A new model's biases are 0 and its scales are 1, which would hide a mistake in reading them."""
    torch.manual_seed(0)
    for name, tensor in model.state_dict().items():
        if tensor.ndim == 1 and not name.endswith(("bias", "mean")):
            tensor.uniform_(0.5, 1.5)
        elif tensor.ndim > 0:
            tensor.normal_(std=0.1 if tensor.ndim == 1 else tensor[0].numel() ** -0.5)
            if "embedding" in name or "token" in name or "probe" in name:
                tensor.normal_(std=0.3)
    return model


def write_tokenizer(folder: Path) -> int:
    """Trains a tokenizer on a few words, and returns how many tokens it has."""
    model = io.BytesIO()
    words = ["the sink", "where is my mug or cup", "a red chair by the table"]
    ids = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(words),
        model_writer=model,
        vocab_size=26,
        normalization_rule_name="identity",
        minloglevel=2,
        **ids,
    )
    (folder / "spiece.model").write_bytes(model.getvalue())
    tokenizer = transformers.SiglipTokenizer(str(folder / "spiece.model"), model_max_length=24)
    tokenizer.save_pretrained(folder)
    converted = SpmConverter(tokenizer).converted()
    converted.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    converted.save(str(folder / "tokenizer.json"), pretty=False)
    return len(tokenizer)


def write_siglip(folder: Path) -> None:
    layers = LAYERS | {"intermediate_size": 24}
    text = {"vocab_size": write_tokenizer(folder), "max_position_embeddings": 24, "bos_token_id": None}
    config = transformers.SiglipConfig(
        text_config=layers | text | {"eos_token_id": 1}, vision_config=layers | {"image_size": 16, "patch_size": 4}
    )
    randomised(transformers.SiglipModel(config)).save_pretrained(folder)
    transformers.SiglipImageProcessorPil(size={"width": 16, "height": 16}).save_pretrained(folder)


def write_dinov2(folder: Path) -> None:
    config = transformers.Dinov2Config(**LAYERS, mlp_ratio=2, image_size=28, patch_size=4)
    randomised(transformers.Dinov2Model(config)).save_pretrained(folder)
    colours = {"image_mean": IMAGENET["mean"], "image_std": IMAGENET["std"]}
    sizes = {"size": {"shortest_edge": 19}, "crop_size": {"width": 16, "height": 16}}
    transformers.BitImageProcessorPil(**sizes, **colours).save_pretrained(folder)


def write_resnet(folder: Path) -> None:
    """ResNet-18 has basic blocks, and ResNet-50 has bottlenecks. The second is stored in 16 bits."""
    is_basic = folder.name == "resnet18"
    config = transformers.ResNetConfig(
        embedding_size=4,
        hidden_sizes=[4, 6, 8, 12] if is_basic else [8, 12, 16, 20],
        depths=[1, 2, 1, 1],
        layer_type="basic" if is_basic else "bottleneck",
    )
    weights = randomised(transformers.ResNetModel(config)).state_dict().items()
    kind = torch.float32 if is_basic else torch.float16
    save_file({timm_name(name): tensor.to(kind) for name, tensor in weights}, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"architecture": folder.name, "pretrained_cfg": IMAGENET}) + "\n")


def write_expected(name: str, sizes: list[tuple[int, int]], texts: list[str], path: Path) -> None:
    model = reference(name)
    pictures = model.pictures(pattern(*size) for size in sizes).astype(float).round(7).tolist()
    words = model.texts(texts).astype(float).round(7).tolist() if texts else []
    expected = {"pictures": list(zip(sizes, pictures, strict=True)), "texts": list(zip(texts, words, strict=True))}
    path.write_text(json.dumps(expected) + "\n")


def main() -> None:
    writers = {"siglip": write_siglip, "dinov2": write_dinov2, "resnet18": write_resnet, "resnet50": write_resnet}
    for name, write in writers.items():
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        write(folder)
        write_expected(str(folder), SIZES, TEXTS if name == "siglip" else [], folder / "expected.json")
    for name in (SIGLIP, DINOV2, RESNET):
        path = Path(sys.argv[1], "hub", name.split("/")[1] + ".json")
        path.parent.mkdir(exist_ok=True)
        write_expected(name, [(320, 240)], [HARD_TEXT] if name == SIGLIP else [], path)


if __name__ == "__main__":
    main()
