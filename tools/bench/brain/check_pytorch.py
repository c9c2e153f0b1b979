#!/usr/bin/env python3
"""Check that PyTorch and Dormouse agree on the layout of weights in safetensors.

  check_pytorch.py fixture FOLDER     write a small PyTorch network and one run of it
  check_pytorch.py compare A B        load both files into PyTorch, and compare their outputs

The brain's tests hold its own outputs to the fixture. To check the way back, import the fixture's
weights with `dormouse brain --import`, export them again, and compare the two files.
"""

import argparse
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file


class Network(torch.nn.Module):
    def __init__(self, inputs: int, hidden: int, layers: int, outputs: int) -> None:
        super().__init__()
        self.lstm = torch.nn.LSTM(inputs, hidden, layers)
        self.head = torch.nn.Linear(hidden, outputs)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        outputs: torch.Tensor = self.head(self.lstm(inputs)[0])
        return outputs


def write_fixture(folder: Path) -> None:
    network, inputs = Network(3, 5, 2, 4), 3 * torch.randn(12, 3)
    save_file(network.state_dict(), folder / "weights.safetensors")
    save_file({"inputs": inputs, "outputs": network(inputs)}, folder / "run.safetensors")


def load(path: Path) -> Network:
    tensors = load_file(path)
    outputs, hidden = tensors["head.weight"].shape
    layers = sum(name.startswith("lstm.weight_ih") for name in tensors)
    network = Network(tensors["lstm.weight_ih_l0"].shape[1], hidden, layers, outputs)
    network.load_state_dict(tensors, strict=True)
    return network


def compare(first: Network, second: Network) -> None:
    inputs = torch.randn(50, first.lstm.input_size)
    difference = (first(inputs) - second(inputs)).abs().max().item()
    print(f"the outputs differ by at most {difference:.1e}")
    sys.exit(0 if difference < 1e-5 else 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("fixture").add_argument("folder", type=Path)
    commands.add_parser("compare").add_argument("files", type=Path, nargs=2)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    if arguments.command == "fixture":
        write_fixture(arguments.folder)
    else:
        compare(*map(load, arguments.files))
