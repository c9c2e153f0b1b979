"""Times a picture on one thread, beside ONNX Runtime, and checks that both give the same vector.

Dormouse's time includes resizing and normalising the picture, and ONNX Runtime's does not. The two take turns, and
each figure is the median of the process's CPU time.
"""

import argparse
import os
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import dormouse
import numpy as np
import onnxruntime
import torch
from PIL import Image
from reference import DINOV2, RESNET, SIGLIP, Picture, reference, unit


def milliseconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def onnx_runtime(name: str, picture: Picture) -> Callable[[], np.ndarray]:
    """Exports the model from `transformers` for this one shape, with all of ONNX Runtime's optimisations."""
    model = reference(name)
    pixels = model.preprocess(picture)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        path = f"{folder}/model.onnx"
        torch.onnx.export(model, (pixels,), path, input_names=["pixels"], opset_version=20, dynamo=False)
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    return lambda: session.run(None, {"pixels": pixels.numpy()})[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", type=Path)
    parser.add_argument("--models", nargs="+", default=[RESNET, DINOV2, SIGLIP])
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    os.environ["RAYON_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    picture = np.asarray(Image.open(arguments.picture).convert("RGB"))

    print("| Model | Dormouse | ONNX Runtime | Ratio | Cosine distance |\n| --- | --- | --- | --- | --- |")
    for name in arguments.models:
        ours, theirs = partial(dormouse.Encoder(name).pictures, [picture]), onnx_runtime(name, picture)
        distance = np.sum((unit(ours()) - unit(theirs())) ** 2) / 2
        rounds = [(milliseconds(ours), milliseconds(theirs)) for _ in range(arguments.rounds)]
        our_time, their_time = (statistics.median(times) for times in zip(*rounds, strict=True))
        print(f"| `{name}` | {our_time:.0f} ms | {their_time:.0f} ms | {our_time / their_time:.2f} | {distance:.0e} |")


if __name__ == "__main__":
    main()
