"""LEO (Mishra, Zhang, Lafferty and Hoffmann): a new application's values everywhere, from a few and from known ones."""

import numpy as np

from toolkit.arrays import Floats

ROUNDS = 5


def estimate(values: Floats, *, reference: int) -> Floats:
    """The last row with its NaNs filled in. Each row is an application, taken in percent of its `reference` column.

    The rows are draws from one normal distribution, seen with noise. Expectation maximisation fits its mean, its
    covariance and the noise in turn with the rows' true values.
    """
    scale = values[:, [reference]] / 100
    seen, observed = np.isfinite(values), np.nan_to_num(values / scale)
    count, unit = len(values), np.eye(values.shape[1])
    mean = observed.sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
    covariance, noise = np.cov(np.where(seen, observed, mean), rowvar=False, ddof=0) + unit, 1.0
    masks, mask_of = np.unique(seen, axis=0, return_inverse=True)
    for _ in range(ROUNDS):
        precision = np.linalg.inv(covariance)
        spreads = np.linalg.inv(masks[:, None] * unit / noise + precision)[mask_of]
        true = np.matvec(spreads, observed / noise + precision @ mean)
        mean = true.sum(axis=0) / (count + 1)
        covariance = (spreads.sum(axis=0) + (true - mean).T @ (true - mean) + np.outer(mean, mean) + unit) / (count + 1)
        noise = ((observed - true) ** 2 + np.linalg.diagonal(spreads))[seen].mean()
    return np.asarray(true[-1] * scale[-1])
