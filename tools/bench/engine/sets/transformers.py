"""DINOv2 and SigLIP, layer by layer. Small pictures keep them cheap: the learnt positions are resized to fit."""

from math import isqrt

import cv2
import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from .encoders import Network

HEAD_WIDTH = 64
SIGLIP, SIGLIP_TOKENS, SIGLIP_PADDING = "google/siglip-base-patch16-224", 64, 1


class Transformer(Network):
    """Tokens are batch x position x width. A `name` is the prefix of a layer's weights."""

    def linear(self, tokens: str, name: str) -> str:
        return self.add("Add", self.add("MatMul", tokens, self.weights[f"{name}.weight"].T), self.bias(name))

    def bias(self, name: str) -> np.ndarray:
        return self.weights[f"{name}.bias"]

    def norm(self, tokens: str, name: str) -> str:
        return self.add("LayerNormalization", tokens, self.weights[f"{name}.weight"], self.bias(name), epsilon=1e-6)

    def feed_forward(self, tokens: str, name: str, gelu: str) -> str:
        return self.linear(self.add("Gelu", self.linear(tokens, f"{name}.fc1"), approximate=gelu), f"{name}.fc2")

    def attend(self, query: str, key: str, value: str) -> str:
        def heads(tokens: str, order: list[int]) -> str:
            return self.add("Transpose", self.add("Reshape", tokens, np.array([0, 0, -1, HEAD_WIDTH])), perm=order)

        scores = self.add("MatMul", heads(query, [0, 2, 1, 3]), heads(key, [0, 2, 3, 1]))
        shares = self.add("Softmax", self.add("Mul", scores, np.array(HEAD_WIDTH**-0.5, np.float32)))
        mixed = self.add("Transpose", self.add("MatMul", shares, heads(value, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        return self.add("Reshape", mixed, np.array([0, 0, -1]))

    def patches(self, name: str, positions: np.ndarray, size: tuple[int, int]) -> str:
        """The tokens of the input's pictures. The positions are those of a square grid, row by row."""
        kernel, side = self.weights[f"{name}.weight"], isqrt(len(positions))
        grid, patch = positions.T.reshape(-1, side, side), kernel.shape[2]
        cells = (size[0] // patch, size[1] // patch)
        resized = np.array([cv2.resize(plane, cells, interpolation=cv2.INTER_CUBIC) for plane in grid])
        maps = self.add("Add", self.add("Conv", "input", kernel, self.bias(name), strides=[patch] * 2), resized)
        return self.add("Transpose", self.add("Reshape", maps, np.array([0, 0, -1])), perm=[0, 2, 1])

    def token(self, tokens: str, position: int) -> str:
        return self.add("Gather", tokens, np.array(position), axis=1)


def dinov2_small(size: tuple[int, int]) -> Network:
    """The class token: 384 wide."""
    net = Transformer("facebook/dinov2-small")
    positions = net.weights["embeddings.position_embeddings"][0]
    patches = net.patches("embeddings.patch_embeddings.projection", positions[1:], size)
    # The class token goes in front of each picture's patches.
    first = np.zeros((1 + size[0] * size[1] // 14**2, positions.shape[1]), np.float32)
    first[0] = net.weights["embeddings.cls_token"] + positions[0]
    tokens = net.add("Add", net.add("Pad", patches, np.array([0, 1, 0, 0, 0, 0])), first)
    for layer in (f"encoder.layer.{number}" for number in range(12)):
        normed = net.norm(tokens, f"{layer}.norm1")
        parts = [net.linear(normed, f"{layer}.attention.attention.{part}") for part in ("query", "key", "value")]
        change = net.linear(net.attend(*parts), f"{layer}.attention.output.dense")
        tokens = net.add("Add", tokens, net.add("Mul", change, net.weights[f"{layer}.layer_scale1.lambda1"]))
        change = net.feed_forward(net.norm(tokens, f"{layer}.norm2"), f"{layer}.mlp", "none")
        tokens = net.add("Add", tokens, net.add("Mul", change, net.weights[f"{layer}.layer_scale2.lambda1"]))
    net.token(net.norm(tokens, "layernorm"), 0)
    return net


def siglip_layers(net: Transformer, tokens: str, tower: str) -> str:
    for layer in (f"{tower}.encoder.layers.{number}" for number in range(12)):
        normed = net.norm(tokens, f"{layer}.layer_norm1")
        parts = [net.linear(normed, f"{layer}.self_attn.{part}_proj") for part in "qkv"]
        tokens = net.add("Add", tokens, net.linear(net.attend(*parts), f"{layer}.self_attn.out_proj"))
        change = net.feed_forward(net.norm(tokens, f"{layer}.layer_norm2"), f"{layer}.mlp", "tanh")
        tokens = net.add("Add", tokens, change)
    return tokens


def siglip_pictures(size: tuple[int, int]) -> Network:
    """What a learnt probe draws from the patches by attention: 768 wide."""
    net, head = Transformer(SIGLIP), "vision_model.head"
    net.mean = net.spread = np.full(3, 0.5, np.float32)
    positions = net.weights["vision_model.embeddings.position_embedding.weight"]
    tokens = net.patches("vision_model.embeddings.patch_embedding", positions, size)
    tokens = net.norm(siglip_layers(net, tokens, "vision_model"), "vision_model.post_layernorm")
    for kind in ("weight", "bias"):  # These three layers are published as one.
        thirds = np.split(net.weights[f"{head}.attention.in_proj_{kind}"], 3)
        net.weights |= {f"{part}.{kind}": third for part, third in zip(("query", "key", "value"), thirds, strict=True)}
    probe = net.linear(net.constant(net.weights[f"{head}.probe"]), "query")
    drawn = net.attend(probe, net.linear(tokens, "key"), net.linear(tokens, "value"))
    drawn = net.linear(drawn, f"{head}.attention.out_proj")
    net.token(net.add("Add", drawn, net.feed_forward(net.norm(drawn, f"{head}.layernorm"), f"{head}.mlp", "tanh")), 0)
    return net


def siglip_texts(texts: list[str]) -> np.ndarray:
    """The last token of each text, padded as in training."""
    net, tokenizer = Transformer(SIGLIP), Tokenizer.from_file(hf_hub_download(SIGLIP, "tokenizer.json"))
    tokenizer.enable_padding(length=SIGLIP_TOKENS, pad_id=SIGLIP_PADDING)
    tokens = net.norm(siglip_layers(net, "input", "text_model"), "text_model.final_layer_norm")
    net.linear(net.token(tokens, -1), "text_model.head")
    table, positions = (net.weights[f"text_model.embeddings.{part}_embedding.weight"] for part in ("token", "position"))
    return net.run(table[tokenizer.encode(text).ids] + positions for text in texts)
