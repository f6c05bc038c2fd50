"""Converts the parameters and amounts that a user gives into the form that the manifest stores."""

import math
from collections.abc import Mapping
from enum import Enum
from numbers import Real
from pathlib import PurePath

import torch

from tracepipe.errors import TracepipeError


def as_params(values: Mapping[str, object]) -> dict[str, str]:
    return {str(key): _spelled(value) for key, value in values.items()}


def as_amount(label: str, value: object) -> float | None:
    """Checks a count of operations or bytes, and returns it as a float."""
    if value is None:
        return None
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise TracepipeError(f"{label} must be a number, 0 or more, not {value!r}")
    return float(value)


def _spelled(value: object) -> str:
    """Returns a short text for a value that is the same in every run, without addresses, paths or a tensor's data."""
    if isinstance(value, str | Real | Enum | torch.dtype | torch.device | None):
        return str(value)
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_spelled, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_spelled(key)}: {_spelled(item)}" for key, item in value.items()) + "}"
    if isinstance(value, torch.Tensor):
        return f"{value.dtype}{list(value.shape)}"
    return value.name if isinstance(value, PurePath) else getattr(value, "__name__", type(value).__name__)
