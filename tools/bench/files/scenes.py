"""Pictures for the checks."""

import numpy as np
from PIL import Image

EXIF_ORIENTATION, ROTATED_90 = 0x112, 6


def scene(seed: int) -> Image.Image:
    """Blurred blocks of colour, which differ for each seed."""
    blocks = np.random.default_rng(seed).integers(0, 256, (6, 8, 3), np.uint8)
    return Image.fromarray(blocks).resize((640, 480), Image.Resampling.BILINEAR)


def rotated_exif() -> Image.Exif:
    """Tells a reader to turn the picture a quarter clockwise."""
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = ROTATED_90
    return exif
