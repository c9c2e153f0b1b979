"""Pretrained encoders, run by ONNX Runtime on one thread.

Most are published as bare weights. Their layers are spelt out here and in `transformers.py`, which
spares the benchmark a PyTorch install.
"""

from collections.abc import Iterable
from itertools import islice
from typing import Any

import cv2
import numpy as np
import onnx
import onnxruntime
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

BATCH = 16

cv2.setNumThreads(1)
onnxruntime.disable_telemetry_events()


def one_thread_session(model: str | bytes) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class Network:
    """An ONNX graph from `input` to the output of the node added last, and a model's weights to fill it with."""

    # The colours of ImageNet, by which most models scale their pictures.
    mean = np.array([0.485, 0.456, 0.406], np.float32)
    spread = np.array([0.229, 0.224, 0.225], np.float32)

    def __init__(self, model: str) -> None:
        self.weights = load_file(hf_hub_download(model, "model.safetensors"))
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        """Adds a node, whose inputs are earlier outputs or constants, and names its output."""
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.nodes.append(onnx.helper.make_node(operator, names, [f"node{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, values: np.ndarray) -> str:
        self.constants.append(onnx.numpy_helper.from_array(values, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def run(self, inputs: Iterable[np.ndarray]) -> np.ndarray:
        """One row for each input."""
        source, result = (
            onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)
            for name in ("input", self.nodes[-1].output[0])
        )
        graph = onnx.helper.make_graph(self.nodes, "encoder", [source], [result], self.constants)
        model = onnx.helper.make_model_gen_version(graph, opset_imports=[onnx.helper.make_opsetid("", 20)])
        session, rows, remaining = one_thread_session(model.SerializeToString()), [], iter(inputs)
        while batch := list(islice(remaining, BATCH)):
            rows.append(session.run(None, {"input": np.array(batch, np.float32)})[0])
        return np.concatenate(rows)

    def encode(self, pictures: Iterable[np.ndarray]) -> np.ndarray:
        """One row for each picture, which is height x width x RGB, from 0 to 255."""
        scaled = (picture.astype(np.float32) / 255 for picture in pictures)
        return self.run(((picture - self.mean) / self.spread).transpose(2, 0, 1) for picture in scaled)


def resnet18() -> Network:
    """The mean of the last feature map: 512 wide."""
    net = Network("timm/resnet18.a1_in1k")

    def convolve(source: str, convolution: str, norm: str, stride: int) -> str:
        kernel = net.weights[f"{convolution}.weight"]
        convolved = net.add("Conv", source, kernel, strides=[stride] * 2, pads=[kernel.shape[2] // 2] * 4)
        statistics = [net.weights[f"{norm}.{part}"] for part in ("weight", "bias", "running_mean", "running_var")]
        return net.add("BatchNormalization", convolved, *statistics)

    maps = net.add("Relu", convolve("input", "conv1", "bn1", 2))
    maps = net.add("MaxPool", maps, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{layer}.{number}" for layer in (1, 2, 3, 4) for number in (0, 1)):
        halves = f"{block}.downsample.0.weight" in net.weights
        inner = net.add("Relu", convolve(maps, f"{block}.conv1", f"{block}.bn1", 2 if halves else 1))
        shortcut = convolve(maps, f"{block}.downsample.0", f"{block}.downsample.1", 2) if halves else maps
        maps = net.add("Relu", net.add("Add", convolve(inner, f"{block}.conv2", f"{block}.bn2", 1), shortcut))
    net.add("Flatten", net.add("GlobalAveragePool", maps))
    return net


def embed_texts(texts: list[str]) -> np.ndarray:
    """The mean of all-MiniLM-L6-v2's token vectors: 384 wide."""
    model = "Xenova/all-MiniLM-L6-v2"
    tokenizer = Tokenizer.from_file(hf_hub_download(model, "tokenizer.json"))
    session = one_thread_session(hf_hub_download(model, "onnx/model_quantized.onnx"))
    tokens = [[token for token in tokenizer.encode(text).ids if token != 0][:48] for text in texts]
    lengths = np.array([len(text) for text in tokens])
    vectors = np.empty((len(texts), 384), np.float32)
    for length in np.unique(lengths):  # equal lengths need no padding
        same = np.flatnonzero(lengths == length)
        for batch in np.array_split(same, -(-len(same) // 32)):
            ids = np.array([tokens[number] for number in batch], np.int64)
            feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
            vectors[batch] = session.run(None, feed)[0].mean(1)
    return vectors
