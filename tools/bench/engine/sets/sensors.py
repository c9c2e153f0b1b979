"""Real recordings of sonars, a laser and a microphone, each played round after round with simulated differences."""

import wave
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

SAMPLE_RATE, FFT_POINTS, WINDOW, HOP = 8000, 256, 200, 80
MEL_BANDS, SPECTRA_PER_ROW = 32, 8
LASER_METRES_MAX, LASER_NOISE = 20, 0.01
BEARINGS = np.radians(np.arange(180) - 90)


def telemetry_rounds(recordings: Path) -> list[np.ndarray]:
    """Ten runs of a wall follower. Its 24 real sonars, in metres, lie beside 8 simulated columns in their own units."""
    sonars = np.loadtxt(recordings / "uci-wall-following/sensor_readings_24.data", delimiter=",", usecols=range(24))
    random, count = np.random.default_rng(0), len(sonars)
    seconds, speed = np.arange(count) / 9, np.clip(sonars[:, 0] / 5, 0.05, 0.3)

    def run() -> np.ndarray:
        def noise(spread: float) -> np.ndarray:
            return random.normal(0, spread, count)

        clock = seconds * random.uniform(0.95, 1.05)
        milliamperes = 800 + 4000 * speed + noise(30)
        volts = random.uniform(24, 26) - clock / 500 - milliamperes / 5000
        celsius = random.uniform(20, 30) + 15 * (1 - np.exp(-clock / 200)) + noise(0.1)
        pascals = random.normal(101_300, 20) + noise(2)
        odometer = np.cumsum(speed + noise(0.02)) / 9
        tesla, radians_a_second = 5e-5 * np.cos(clock / 24) + noise(1e-6), noise(0.01)
        others = [clock, milliamperes, volts, celsius, pascals, odometer, tesla, radians_a_second]
        return np.column_stack([sonars + random.normal(0, 0.02, sonars.shape), *others])

    return [run() for _ in range(10)]


def intel_scans(recordings: Path) -> np.ndarray:
    return np.asarray(np.minimum(np.load(recordings / "intel-lab/scans.npy"), LASER_METRES_MAX))


def seen_again(ranges: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A scan from a slightly different pose."""
    points = ranges * np.exp(1j * BEARINGS) - complex(*random.normal(0, 0.1, 2))
    angles = np.angle(points) + random.normal(0, np.radians(3))
    nearest = np.abs(angles - BEARINGS[:, None]).argmin(1)
    return np.asarray(np.abs(points[nearest]) + random.normal(0, LASER_NOISE, len(BEARINGS)))


def scan_rounds(recordings: Path) -> list[np.ndarray]:
    """45 tours of the Intel lab, and a last one of twice the scans."""
    scans, random = intel_scans(recordings), np.random.default_rng(0)
    return [np.array([seen_again(scan, random) for scan in tour]) for tour in [*[scans] * 45, scans.repeat(2, 0)]]


@cache
def mel_filters() -> np.ndarray:
    """Triangles that lie evenly on the mel scale: frequency x band."""
    edges = 700 * (np.geomspace(1, 1 + SAMPLE_RATE / 2 / 700, MEL_BANDS + 2) - 1)
    hertz = np.fft.rfftfreq(FFT_POINTS, 1 / SAMPLE_RATE)
    return np.transpose([np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(MEL_BANDS)])


def read_wave(path: Path) -> np.ndarray:
    with wave.open(str(path)) as file:
        return np.frombuffer(file.readframes(file.getnframes()), "<i2") / 2**15


def heard(samples: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Sliding windows of log-mel spectra, with their own start, gain and noise."""
    samples = samples[random.integers(HOP) :]
    samples = samples * random.uniform(0.5, 2) + random.normal(0, random.uniform(0.0005, 0.003), len(samples))
    frames = sliding_window_view(samples, WINDOW)[::HOP] * np.hanning(WINDOW)
    spectra = np.log(np.abs(np.fft.rfft(frames, FFT_POINTS)) ** 2 @ mel_filters())
    return sliding_window_view(spectra, (SPECTRA_PER_ROW, MEL_BANDS)).reshape(-1, SPECTRA_PER_ROW * MEL_BANDS)


def sound_rounds(recordings: Path) -> list[np.ndarray]:
    """Spoken digits. Takes 0 to 3 are each heard four times, then take 4."""
    random = np.random.default_rng(0)
    takes = [sorted(recordings.glob(f"fsdd/*_{take}.wav")) for take in [*range(4)] * 4 + [4]]
    return [np.concatenate([heard(read_wave(path), random) for path in paths]) for paths in takes]
