"""Model a batch as a fixed cost plus a cost per call, and find where it starts to gain."""

from collections.abc import Sequence

import numpy as np

from .rows import Results, Row

# Fewer leave nothing from which to estimate the errors.
_LEAST_SIZES = 4


def fit(sweep: Sequence[Row]) -> dict[str, float]:
    """Return both costs with their standard errors, by least squares on relative residuals."""
    sizes = np.array([row["n"] for row in sweep], dtype=float)
    totals = sizes * [row["median"] for row in sweep]
    (per_call, fixed), covariance = np.polyfit(sizes, totals, 1, w=1 / totals, cov=True)
    per_call_error, fixed_error = np.sqrt(np.diag(covariance))
    return {
        "fixed": float(fixed),
        "fixed_error": float(fixed_error),
        "per_call": float(per_call),
        "per_call_error": float(per_call_error),
    }


def fitted_break_even(model: dict[str, float], direct: dict[str, float]) -> float | None:
    """Return the size at which the two lines cross, or None if large batches don't gain."""
    saving = direct["per_call"] - model["per_call"]
    return max(model["fixed"] - direct["fixed"], 0) / saving if saving > 0 else None


def measured_break_even(sweep: Sequence[Row], direct: Sequence[Row]) -> int | None:
    """Return the least size from which on no batch was dearer than direct calls."""
    limits = {row["n"]: row["median"] for row in direct}
    least = None
    for row in sorted(sweep, key=lambda row: -row["n"]):
        if row["median"] > limits[row["n"]]:
            break
        least = row["n"]
    return least


def fit_all(results: Results) -> list[Row]:
    """Return a fit for each sweep."""
    keys = ("unit", "workload", "contender")
    fits = []
    for values in dict.fromkeys(tuple(row[key] for key in keys) for row in results.rows):
        which = dict(zip(keys, values, strict=True))
        sweep = results.select(table="calls", **which)
        # auto is two lines, not one.
        if len(sweep) < _LEAST_SIZES or which["contender"] == "auto":
            continue
        direct = results.select(table="calls", **which | {"contender": "direct"})
        model = fit(sweep)
        fits.append(which | model)
        if which["contender"] != "direct":
            fits[-1]["break_even_fitted"] = fitted_break_even(model, fit(direct))
            fits[-1]["break_even_measured"] = measured_break_even(sweep, direct)
    return fits
