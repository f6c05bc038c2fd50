"""What a user says about a benchmark, as the manifest holds it."""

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
    """A count of operations or bytes."""
    if value is None:
        return None
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise TracepipeError(f"{label} must be a number, 0 or more, not {value!r}")
    return float(value)


def _spelled(value: object) -> str:
    """Short, the same in every run, and free of what most objects print: addresses, paths and data."""
    if isinstance(value, str | Real | Enum | torch.dtype | torch.device | None):
        return str(value)
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_spelled, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_spelled(key)}: {_spelled(item)}" for key, item in value.items()) + "}"
    if isinstance(value, torch.Tensor):
        return f"{value.dtype}{list(value.shape)}"
    return value.name if isinstance(value, PurePath) else getattr(value, "__name__", type(value).__name__)
