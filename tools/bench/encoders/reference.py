"""The vectors that `transformers` gives, with its own preprocessing and tokenizer."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file
from transformers import AutoImageProcessor, AutoModel, AutoTokenizer, ResNetConfig, ResNetModel
from transformers.utils import cached_file

Vectors = NDArray[np.float32]
Picture = NDArray[np.uint8]

SIGLIP = "google/siglip-base-patch16-224"
DINOV2 = "facebook/dinov2-small"
RESNET = "timm/resnet18.a1_in1k"


def unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True), np.float32)


class Reference(torch.nn.Module):
    """SigLIP or DINOv2. As a module it takes a preprocessed picture, which is the part that is exported to ONNX."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name
        self.load()
        self.eval()

    def load(self) -> None:
        self.model = AutoModel.from_pretrained(self.name)
        self.processor = AutoImageProcessor.from_pretrained(self.name, backend="pil")

    def preprocess(self, picture: Picture) -> torch.Tensor:
        return self.processor(picture, input_data_format="channels_last", return_tensors="pt")["pixel_values"]

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        return getattr(self.model, "vision_model", self.model)(pixel_values=pixels).pooler_output.flatten(1)

    def pictures(self, pictures: Iterable[Picture]) -> Vectors:
        with torch.no_grad():
            return unit(np.concatenate([self(self.preprocess(picture)).numpy() for picture in pictures]))

    def texts(self, texts: Sequence[str]) -> Vectors:
        tokenizer = AutoTokenizer.from_pretrained(self.name)
        tokens = tokenizer(list(texts), padding="max_length", truncation=True, return_tensors="pt")
        with torch.no_grad():
            return unit(self.model.text_model(input_ids=tokens["input_ids"]).pooler_output.numpy())


class ResNetReference(Reference):
    """The weights of one of timm's ResNets, in the ResNet of `transformers`."""

    def load(self) -> None:
        self.colours = json.loads(Path(cached_file(self.name, "config.json")).read_text())["pretrained_cfg"]
        weights = load_file(cached_file(self.name, "model.safetensors"))
        last = "conv3" if "layer1.0.conv3.weight" in weights else "conv2"
        stages = [
            [weights[name] for name in weights if re.fullmatch(rf"layer{stage}\.\d+\.{last}\.weight", name)]
            for stage in range(1, 5)
        ]
        config = ResNetConfig(
            embedding_size=len(weights["conv1.weight"]),
            hidden_sizes=[len(stage[0]) for stage in stages],
            depths=[len(stage) for stage in stages],
            layer_type="bottleneck" if last == "conv3" else "basic",
        )
        self.model = ResNetModel(config)
        self.model.load_state_dict({name: weights[timm_name(name)] for name in self.model.state_dict()})

    def preprocess(self, picture: Picture) -> torch.Tensor:
        """Squeezes the whole picture into the square. Each new pixel is the mean of the area that it covers."""
        rows, columns = (np.repeat(np.eye(old), 224, 0).reshape(224, old, old).mean(1) for old in picture.shape[:2])
        square = np.floor(rows @ picture.transpose(2, 0, 1) @ columns.T + 0.5) / 255
        mean, std = (np.reshape(self.colours[name], (3, 1, 1)) for name in ("mean", "std"))
        return torch.tensor((square - mean) / std, dtype=torch.float32)[None]


def timm_name(name: str) -> str:
    """What timm calls a tensor of the ResNet of `transformers`."""
    name = name.replace("embedder.embedder", "layer.0")
    name = re.sub(r"encoder\.stages\.(\d)\.layers", lambda found: f"layer{int(found[1]) + 1}", name)
    name = re.sub(r"layer\.(\d)\.convolution", lambda found: f"conv{int(found[1]) + 1}", name)
    name = re.sub(r"layer\.(\d)\.normalization", lambda found: f"bn{int(found[1]) + 1}", name)
    return name.replace("shortcut.convolution", "downsample.0").replace("shortcut.normalization", "downsample.1")


def reference(name: str) -> Reference:
    return ResNetReference(name) if "resnet" in name else Reference(name)
