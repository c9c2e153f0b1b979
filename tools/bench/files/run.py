"""Times `dormouse import` beside the usual Python script, from files to a searchable store."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import inputs


def timed(*command: str | Path) -> tuple[float, str]:
    start = time.perf_counter()
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return time.perf_counter() - start, output


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="a release build with the feature `fleet`")
    parser.add_argument("data", type=Path, help="the folder of the public data sets")
    parser.add_argument("work", type=Path, help="a folder for 3 GB of inputs, which are kept")
    parser.add_argument("--runs", type=int, default=3, help="0 only makes the inputs")
    parser.add_argument("--only", default="", help="a word in the names or kinds of the cases to run")
    args = parser.parse_args()
    program = args.program.resolve()
    args.work.mkdir(parents=True, exist_ok=True)

    def large(maker: inputs.Maker, name: str) -> Path:
        return inputs.make_once(maker, args.data, args.work / name)

    cases = [
        ("84 photos, 512 × 384", "photos", args.data / "rtabmap-loop/frames"),
        ("2,016 photos, 640 × 480", "photos", large(inputs.frames("jpg", 24), "frames")),
        ("40 photos, 12 megapixels", "photos", large(inputs.photos, "photos")),
        ("1,008 photos, 640 × 480, WebP", "photos", large(inputs.frames("webp", 12), "webp")),
        ("504 photos, 640 × 480, TIFF in LZW", "photos", large(inputs.frames("tif", 6), "tiff")),
        ("EuRoC: 1,008 frames and 10,080 IMU rows", "euroc", large(inputs.euroc, "euroc")),
        ("300 sounds, 8 kHz", "sounds", args.data / "fsdd"),
        ("20 minutes of sound, 48 kHz stereo", "sounds", large(inputs.recording("wav"), "recording")),
        ("The same, FLAC", "sounds", large(inputs.recording("flac"), "flac")),
        ("The same, MP3", "sounds", large(inputs.recording("mp3"), "mp3")),
        ("The same, Ogg Vorbis", "sounds", large(inputs.recording("ogg"), "ogg")),
        ("5,456 rows", "table", args.data / "uci-wall-following/sensor_readings_24.data"),
        ("218,240 rows", "table", large(inputs.table, "table.csv")),
        ("The same, .npz, deflated", "arrays", large(inputs.npz, "table.npz")),
        ("The same, Parquet", "table", large(inputs.parquet, "table.parquet")),
        ("910 scans with poses", "bag", args.data / "intel-lab/intel-lab.mcap"),
        ("45,500 scans with poses", "bag", large(inputs.bag, "bag.mcap")),
        ("45,500 scans with /tf, .db3", "bag", large(inputs.drive("sqlite3-none"), "db3")),
        ("The same, .db3.zstd", "bag", large(inputs.drive("sqlite3-file"), "db3-zstd")),
        ("The same, each message in zstd", "bag", large(inputs.drive("mcap-message"), "messages")),
        ("The same, ROS 1", "bag", large(inputs.drive("ros1-none"), "plain.bag")),
        ("The same, ROS 1 in bz2", "bag", large(inputs.drive("ros1-bz2"), "bz2.bag")),
        ("1,000 JPEG frames, .db3", "bag", large(inputs.film("sqlite3-none", False), "jpeg")),
        ("1,000 raw frames, .db3", "bag", large(inputs.film("sqlite3-none", True), "raw")),
        ("The same, ROS 1 in LZ4", "bag", large(inputs.film("ros1-lz4", True), "raw.bag")),
    ]
    print("| Input | Dormouse | Python | Ratio |\n| --- | --- | --- | --- |")
    for name, kind, path in cases:
        pairs = []
        for _ in range(args.runs if args.only in f"{name} {kind}" else 0):
            with tempfile.TemporaryDirectory(dir=args.work) as folder:
                ours, report = timed(program, "import", f"{folder}/mem", path, "--json")
                script = Path(__file__).with_name("peers.py")
                theirs, count = timed(sys.executable, script, kind, f"{folder}/db", path)
            assert json.loads(report)["imported"] == int(count), (report, count)
            pairs.append((ours, theirs))
        if pairs:
            ours, theirs = (statistics.median(times) for times in zip(*pairs, strict=True))
            print(f"| {name} | {ours:.3f} s | {theirs:.3f} s | {theirs / ours:.1f} |", flush=True)


if __name__ == "__main__":
    main()
