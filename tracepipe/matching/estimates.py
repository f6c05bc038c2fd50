"""Estimates the duration of a missing launch from the rounds that have it."""

from collections.abc import Container
from itertools import islice

import numpy as np

from tracepipe.observing.observations import Observation
from tracepipe.observing.recording import Recording

_SAMPLES = 101
"""The median of so many rounds is as good as that of thousands."""


def sound_rounds(observation: Observation, mistimed: Container[int]) -> list[int]:
    return list(islice((each for each in observation.rounds if each not in mistimed), _SAMPLES))


def median_durations(recording: Recording, source: Observation, rounds: list[int], positions: list[int]) -> list[int]:
    """The median duration at each position over these rounds. One kernel can run at several sizes."""
    offsets = np.array([recording.offset(source, position) for position in positions], np.int64)
    samples = np.sort(recording.events.duration[np.add.outer([recording.bounds[each] for each in rounds], offsets)], 0)
    medians: list[int] = ((samples[(len(rounds) - 1) // 2] + samples[len(rounds) // 2] + 1) // 2).tolist()
    return medians
