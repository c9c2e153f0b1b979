"""The peers, on one thread each: 160 inputs, two LSTM layers of 512, and 16 outputs."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

INPUTS, HIDDEN, LAYERS, OUTPUTS = 160, 512, 2, 16
BATCH, WINDOW, BURN_IN, STEPS = 16, 32, 16, 1_000_000
TICK_SECONDS, WARM_UP = 0.1, 3
STATES = [f"{kind}{layer}" for layer in range(LAYERS) for kind in "hc"]

Job = Callable[[], object]


def median_us(job: Job, count: int, pause: float = 0.0) -> float:
    seconds = []
    for _ in range(WARM_UP + count):
        if pause:
            time.sleep(pause)
        start = time.perf_counter()
        job()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds[WARM_UP:])) * 1e6


def write_model(path: Path) -> None:
    """The network with random weights: (x, states) -> (y, next states)."""
    from onnx import TensorProto, ValueInfoProto, helper, numpy_helper, save

    shapes: dict[str, tuple[int, ...]] = {"head": (HIDDEN, OUTPUTS), "head_bias": (OUTPUTS,)}
    nodes, below, width = [], "x", INPUTS
    for n in range(LAYERS):
        shapes |= {f"w{n}": (1, 4 * HIDDEN, width), f"r{n}": (1, 4 * HIDDEN, HIDDEN), f"b{n}": (1, 8 * HIDDEN)}
        inputs = [below, f"w{n}", f"r{n}", f"b{n}", "", f"h{n}", f"c{n}"]
        nodes.append(helper.make_node("LSTM", inputs, ["", f"next_h{n}", f"next_c{n}"], f"lstm{n}", hidden_size=HIDDEN))
        below, width = f"next_h{n}", HIDDEN
    nodes.append(helper.make_node("MatMul", [below, "head"], ["product"]))
    nodes.append(helper.make_node("Add", ["product", "head_bias"], ["y"]))
    rng = np.random.default_rng(0)
    weights = [
        numpy_helper.from_array((rng.uniform(-1, 1, shape) / HIDDEN**0.5).astype(np.float32), name)
        for name, shape in shapes.items()
    ]

    def vector(name: str, size: int) -> ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, (1, 1, size))

    takes = [vector("x", INPUTS), *(vector(state, HIDDEN) for state in STATES)]
    gives = [vector("y", OUTPUTS), *(vector(f"next_{state}", HIDDEN) for state in STATES)]
    graph = helper.make_graph(nodes, "lstm", takes, gives, weights)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)


def onnx_step(path: Path) -> Job:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    feed = {name: np.zeros((1, 1, HIDDEN), np.float32) for name in STATES}
    feed["x"] = np.random.default_rng(1).standard_normal((1, 1, INPUTS), np.float32)
    names = [output.name for output in session.get_outputs()]
    return lambda: feed.update(zip(STATES, session.run(names, feed)[1:], strict=True))


def onnx_steps() -> dict[str, Job]:
    """One step with carried state, in f32 and in dynamic int8."""
    from onnxruntime.quantization import QuantType, quantize_dynamic

    with tempfile.TemporaryDirectory() as folder:
        f32, int8 = Path(folder, "f32.onnx"), Path(folder, "int8.onnx")
        write_model(f32)
        quantize_dynamic(f32, int8, weight_type=QuantType.QInt8)
        return {"onnx_f32": onnx_step(f32), "onnx_int8": onnx_step(int8)}


def pytorch_update() -> Job:
    """Forward, backward and fused Adam, with denormals flushed."""
    import torch

    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    lstm, head = torch.nn.LSTM(INPUTS, HIDDEN, LAYERS), torch.nn.Linear(HIDDEN, OUTPUTS)
    adam = torch.optim.Adam([*lstm.parameters(), *head.parameters()], fused=True)
    inputs, goals = torch.randn(WINDOW, BATCH, INPUTS), torch.randn(WINDOW, BATCH, OUTPUTS)

    def update() -> None:
        adam.zero_grad()
        torch.nn.functional.mse_loss(head(lstm(inputs)[0]), goals).backward()
        adam.step()

    return update


def cpprb_batches() -> dict[str, Job]:
    """Three kinds of batch from a million steps in RAM, each with its update of priorities."""
    from cpprb import PrioritizedReplayBuffer

    rng = np.random.default_rng(0)
    whole = PrioritizedReplayBuffer(STEPS, {"obs": {"shape": INPUTS}, "act": {}, "rew": {}, "done": {}})
    bare = PrioritizedReplayBuffer(STEPS, {"rew": {}})
    observations, column = rng.random((10_000, INPUTS), np.float32), np.zeros(10_000, np.float32)
    for _ in range(STEPS // len(column)):
        whole.add(obs=observations, act=column, rew=column, done=column, priorities=rng.random(len(column)))
        bare.add(rew=column, priorities=rng.random(len(column)))
    errors = rng.random(BATCH * WINDOW, np.float32)
    offsets = np.arange(BURN_IN + WINDOW, dtype=np.uint64)

    def windows() -> None:
        # cpprb has no windows. These cost it nothing for keeping within an episode.
        indexes = (bare.sample(BATCH)["indexes"][:, None] + offsets) % STEPS
        whole._encode_sample(indexes.ravel())
        bare.update_priorities(indexes[:, BURN_IN:].ravel(), errors)

    def steps(buffer: PrioritizedReplayBuffer) -> Job:
        return lambda: buffer.update_priorities(buffer.sample(BATCH * WINDOW)["indexes"], errors)

    return {"cpprb_windows": windows, "cpprb_steps": steps(whole), "cpprb_steps_unread": steps(bare)}
