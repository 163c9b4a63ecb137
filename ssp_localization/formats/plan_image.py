"""The picture of a floor plan."""

import io
import warnings
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps

from ssp_localization.core.errors import SspError

MAX_BYTES = 30_000_000
MAX_PIXELS = 100_000_000
SUFFIXES = {"PNG": ".png", "JPEG": ".jpg", "PPM": ".pgm", "BMP": ".bmp"}  # by Pillow's format


class PlanImage(NamedTuple):
    picture: Image.Image  # upright, in RGB, and scaled down to the size that was asked for
    size: tuple[int, int]  # its width and height before scaling, which pairs refer to
    suffix: str  # that suits its file


def read_plan_image(path: Path, longest_side: int) -> PlanImage:
    try:
        with path.open("rb") as file:
            return decode_plan_image(file.read(MAX_BYTES + 1), str(path), longest_side)
    except OSError as error:
        raise SspError(f"cannot read the floor plan {path}: {error.strerror}") from error


def decode_plan_image(data: bytes, name: str, longest_side: int) -> PlanImage:
    """`name` is what messages call the file."""
    if data.startswith(b"%PDF"):
        raise SspError(
            f"{name} is a PDF; convert it with `pdftoppm -png -r 150 -singlefile plan.pdf plan`, "
            "and add plan.png"
        )
    too_large = (
        f"{name} is over {MAX_BYTES / 1e6:g} MB or {MAX_PIXELS / 1e6:g} million pixels; "
        "scale it down"
    )
    if len(data) > MAX_BYTES:
        raise SspError(too_large)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(io.BytesIO(data), formats=list(SUFFIXES))
        if image.width * image.height > MAX_PIXELS:
            raise SspError(too_large)
        upright = ImageOps.exif_transpose(image)
        size = upright.size
        picture = _on_white(upright)
        picture.thumbnail((longest_side, longest_side))
    except Image.DecompressionBombError as error:
        raise SspError(too_large) from error
    except (OSError, ValueError, SyntaxError) as error:
        raise SspError(f"{name} is not a PNG, JPEG, PGM or BMP image, or is damaged") from error
    # Pillow calls some cameras' JPEG files MPO.
    return PlanImage(picture, size, SUFFIXES.get(image.format or "", ".jpg"))


def _on_white(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # 16 bits, which `convert` would clip
        image = image.convert("I").point(lambda grey: grey * (1 / 257)).convert("L")
    if "A" not in image.mode and "transparency" not in image.info:
        return image.convert("RGB")
    paper = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB")
