"""The simulated building as an architect might draw it, for the page's tests and its picture."""

from PIL import Image, ImageDraw

from ssp_localization.simulation import building

PIXELS_PER_METRE = 50
MARGIN = 1.0  # m of paper around the building


def pixel(x: float, y: float) -> tuple[float, float]:
    """Where a position of the building lies on the plan."""
    return PIXELS_PER_METRE * (x + MARGIN), PIXELS_PER_METRE * (building.HEIGHT + MARGIN - y)


def floor_plan() -> Image.Image:
    width, height = pixel(building.WIDTH + MARGIN, -MARGIN)
    image = Image.new("RGB", (round(width), round(height)), "white")
    pen = ImageDraw.Draw(image)

    def box(left: float, bottom: float, right: float, top: float, **style: object) -> None:
        pen.rectangle([pixel(left, top), pixel(right, bottom)], **style)

    box(0, 0, building.WIDTH, building.HEIGHT, fill="#fbf8f1")
    box(0, 2, building.OFFICES[0], 14, fill="#fde8d4")
    box(*building.OFFICES, fill="#e3ecf5")
    for x in (7.3, 10.65, 13.95, 17.3):
        for y in (4.0, 6.2, 9.8, 12.0):
            box(x - 0.8, y - 0.4, x + 0.8, y + 0.4, fill="white", outline="#9aa7b5", width=2)
    for pillar in building.PILLARS:
        box(*pillar, fill="#39424c")
    for x0, y0, x1, y1 in building.WALLS:
        pen.line([pixel(x0, y0), pixel(x1, y1)], "#39424c", 6)
    box(0, 0, building.WIDTH, building.HEIGHT, outline="#39424c", width=8)
    return image
