"""How probable the subset VAR finds each lead in one window, and in noise like that window."""

import numpy as np
import pandas as pd

from models.errors import ModelError
from models.forecaster import Floats
from models.subset.model import SubsetVAR


def lead_probabilities(model: SubsetVAR, window: pd.DataFrame) -> Floats:
    """(follower, leader): the inclusion probability of the leader's likeliest lag.

    It is NaN for a series on itself, for one with no equation, and if the window cannot be fitted.
    """
    series = window.shape[1]
    try:
        inclusion = model.fit(window).inclusion.reindex(window.columns).to_numpy()
    except ModelError:
        return np.full((series, series), np.nan)
    probabilities: Floats = inclusion[:, 1:].reshape(series, -1, series).max(axis=1)
    np.fill_diagonal(probabilities, np.nan)
    return probabilities


def without_leads(window: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Flip each day's signs at random. Volatility and correlations stay, and every lead goes."""
    signs = np.random.default_rng(seed).choice([-1.0, 1.0], len(window))
    return (window - window.mean()).mul(signs, axis=0)
