"""A method's colour and marker follow from its name, so they are the same in every figure.

The colours are Okabe and Ito's, which colour-blind readers can tell apart. In print without colour,
the markers tell the methods apart.
"""

import zlib
from typing import Any

_BLUE, _VERMILION, _ORANGE, _GREEN = "#0072b2", "#d55e00", "#e69f00", "#009e73"
_PURPLE, _SKY, _BLACK, _GREY = "#cc79a7", "#56b4e9", "#000000", "#7f7f7f"

_MODELS = {
    "pooled": (_BLUE, "o"),
    "horus": (_VERMILION, "s"),
    "dgd": (_ORANGE, "^"),
    "kernel": (_GREEN, "v"),
    "histogram": (_PURPLE, "D"),
    "lognormal": (_BLACK, "x"),
    "gp": (_SKY, "+"),
    "fila": (_VERMILION, "<"),
    "biloc": (_GREEN, ">"),
}
_BASELINES = {
    "weighted k-NN": (_GREEN, "o"),
    "soft-range k-NN, 1 d_max": (_ORANGE, "s"),
    "soft-range k-NN, 4 d_max": (_VERMILION, "^"),
    "Kalman filter": (_GREY, "v"),
    "hidden Markov filter": (_BLACK, "D"),
    "MLP": (_BLUE, "x"),
    "RELM": (_SKY, "<"),
    "MLNN": (_PURPLE, "+"),
    "CNN": (_BLUE, ">"),
    "P-MIMO LSTM": (_PURPLE, "1"),
}
_OTHER_COLOURS, _OTHER_MARKERS = (_GREY, _BLACK, _PURPLE, _ORANGE, _SKY), "*PXphd"


def style_of(method: str) -> dict[str, Any]:
    """For Matplotlib. A filter keeps its style on any model, and users' methods get their own."""
    number = zlib.crc32(method.encode())
    other = (choices[number % len(choices)] for choices in (_OTHER_COLOURS, _OTHER_MARKERS))
    colour, marker = (_MODELS | _BASELINES).get(method.partition(" on ")[0], other)
    return {"color": colour, "marker": marker, "markersize": 5, "markerfacecolor": "white"}
