"""A model's expected levels as one table."""

from typing import Any

import numpy as np
from scipy import sparse

from ssp_localization.core.scan import UNHEARD_DBM
from ssp_localization.models.contract import Model


def level_table(model: Model) -> Any:
    """Sparse [position, access point]: dB above UNHEARD_DBM, and 0 where it is not heard."""
    if not model.bssids:
        return sparse.csr_matrix((len(model.positions), 0))
    rows, heights = [], []
    for bssid in model.bssids:
        levels = model.expected_levels(bssid)
        rows.append(np.flatnonzero(~np.isnan(levels)))
        heights.append((levels[rows[-1]] - UNHEARD_DBM).clip(1))
    starts = np.cumsum([0, *map(len, rows)])
    columns = np.concatenate(heights).astype(np.float32), np.concatenate(rows), starts
    return sparse.csc_matrix(columns, (len(model.positions), len(model.bssids))).tocsr()
