#!/usr/bin/env python3
"""Runs the inner loops of the engine's NEON kernels through llvm-mca's models of the Pi 4 and 5.

Needs LLVM 17 or later. These are cycles with all data in the L1 cache, not timings.
"""

import argparse
import os
import re
import subprocess
from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[3]
# LLVM has no model of the Cortex-A76 but that of the Neoverse N1, which is derived from it.
PI_4, PI_5 = "cortex-a72", "neoverse-n1"
ITERATIONS = 200


class Kernel(NamedTuple):
    """Kernels are inlined and unrolled, so their loops are recognised by the instructions in them."""

    name: str
    counted: str  # The work that the name describes takes `per_unit` of this instruction.
    per_unit: int
    present: str
    absent: str


KERNELS = [
    Kernel("Sign codes: 32 values of 16 rows", counted="tbl", per_unit=8, present="ushr", absent="fmla"),
    Kernel("Fine codes: 64 values", counted="smlal2", per_unit=8, present="sshll2", absent="fmul"),
]


def assembly() -> str:
    target = ROOT / "target/bench/arm"
    command = ["tools/aarch64.sh", "rustc", "--release", "-p", "dormouse", "--lib", "--", "--emit", "asm"]
    settings = {"CARGO_TARGET_DIR": str(target)}
    subprocess.run(command, cwd=ROOT, env=os.environ | settings, check=True)
    return max(target.glob("*/release/deps/dormouse-*.s"), key=os.path.getmtime).read_text()


def inner_loops(text: str) -> Iterator[list[str]]:
    """The instructions from a label to a branch back to it, with no such pair between."""
    instructions: list[str] = []
    labels: dict[str, int] = {}
    for line in (line.strip() for line in text.splitlines()):
        if line.endswith(":"):
            labels[line[:-1]] = len(instructions)
        elif line and not line.startswith((".", "//")):
            instructions.append(line)
            if (start := labels.get(line.split()[-1])) is not None:
                yield instructions[start:]
                labels.clear()


def cycles(mca: str, cpu: str, loop: list[str]) -> float:
    command = [mca, "-mtriple=aarch64", f"-mcpu={cpu}", f"-iterations={ITERATIONS}"]
    report = subprocess.run(command, input="\n".join(loop), capture_output=True, text=True, check=True).stdout
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / ITERATIONS


def sizes(loop: list[str]) -> tuple[int, int]:
    """All its instructions, and those that compute on vectors."""
    return len(loop), sum(bool(re.match(r"(?!ld|st)\w+\s+v\d", line)) for line in loop)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mca", default="llvm-mca")
    parser.add_argument("--assembly", type=Path, help="default: compile it")
    options = parser.parse_args()
    text = options.assembly.read_text() if options.assembly else assembly()
    loops = [(loop, Counter(line.split()[0] for line in loop)) for loop in inner_loops(text)]
    print("| Loop | Model | Instructions | On vectors | Cycles |\n| --- | --- | ---: | ---: | ---: |")
    for kernel, cpu in product(KERNELS, (PI_4, PI_5)):
        copies = [
            [
                figure * kernel.per_unit / used[kernel.counted]
                for figure in (*sizes(loop), cycles(options.mca, cpu, loop))
            ]
            for loop, used in loops
            if used[kernel.counted] and used[kernel.present] and not used[kernel.absent]
        ]
        ranges = (sorted({round(min(column)), round(max(column))}) for column in zip(*copies, strict=True))
        print(f"| {kernel.name} | {cpu} |", *(f"{' to '.join(map(str, span))} |" for span in ranges))


if __name__ == "__main__":
    main()
