"""The names of the ranges that mark rounds: those that harnesses are known to write, and a user's own."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

FLUSH_MARK = "tilelang::cache_flush"
_IDLE = r"0\(.*\)_generation_0\("
_VLLM_STEP = rf"execute_(?:\d+_)?context_(?!{_IDLE})(?P<prefills>\d+)\(.*\)_generation_(?P<decodes>\d+)\(.*\)"
"""Matches the range around a step of vLLM, unless the step served no request."""
_MARK_KINDS = {
    "round N": r"round (?P<round>\d+)",
    "Inductor's calls": r"inductor_do_bench_using_profiling|_CALLABLE",
    "vLLM's steps": _VLLM_STEP,
    "SGLang's steps": r"step\[(?P<mode>[A-Z_]+) .*\]",
    "ProfilerStep#N": r"ProfilerStep#(?P<step>\d+)",
}
"""The known kinds of mark, the preferred first. ProfilerStep is last, as one step may hold many of the others."""
MARKS_OF_ONE_CALL = _MARK_KINDS.keys() - {"ProfilerStep#N"}
"""The kinds of mark that enclose exactly one call. A fill inside one is the call's own work, and not a flush."""
KNOWN_MARKS = re.compile(f"^(?:{'|'.join([*_MARK_KINDS.values(), FLUSH_MARK])})$")
USERS_MARKS = "--round-marker"
_PATTERNS = {mark_kind: re.compile(pattern) for mark_kind, pattern in _MARK_KINDS.items()}
_NUMBER = re.compile(r"([0-9]{1,18})")
_COUNTER = re.compile(r"(?<![a-z])(?:round|it|iter|iteration|step|rep|run|trial)[ _#:=-]*([0-9]{1,18})", re.I)
_LAST_WORD = re.compile(r"(?<![a-z0-9])([0-9]{1,18})(?![a-z0-9])[^0-9]*$", re.I)


class Mark(NamedTuple):
    """What the name of a marked range says.

    `number` is the round. Ranges with different labels are different benchmarks. A phase, such as `decode`, is a kind
    of work within one benchmark.
    """

    number: int | None = None
    label: str = ""
    phase: str = ""


def marker_pattern(round_marker: str | None, whole_files: bool) -> re.Pattern[str]:
    """Returns the pattern for the names of the ranges that a reader must keep."""
    return re.compile("(?!)") if whole_files else re.compile(round_marker) if round_marker else KNOWN_MARKS


def names_by_mark_kind(names: set[str], pattern: re.Pattern[str]) -> dict[str, set[str]]:
    """Groups the names of ranges by their kind of mark, the preferred kind first."""
    if pattern.pattern != KNOWN_MARKS.pattern:
        return {USERS_MARKS: names}
    return {mark_kind: set(filter(own.fullmatch, names)) for mark_kind, own in _PATTERNS.items()}


def read_marks(names: list[str], mark_kind: str, pattern: re.Pattern[str]) -> list[Mark]:
    """Returns the mark for each name. `names` must be those of all the rounds of one file."""
    if mark_kind == USERS_MARKS:
        return _users_marks(names, pattern)
    marks = {name: _known_mark(match.groupdict()) for name in set(names) if (match := _PATTERNS[mark_kind].match(name))}
    return list(map(marks.__getitem__, names))


def _known_mark(fields: dict[str, str]) -> Mark:
    if number := fields.get("round") or fields.get("step"):
        return Mark(int(number[-18:]))
    if "prefills" in fields:
        phases = [phase for phase in ("prefill", "decode") if fields[f"{phase}s"].strip("0")]
        return Mark(phase=" and ".join(phases))
    return Mark(phase=fields.get("mode", "").lower())


def _users_marks(names: list[str], pattern: re.Pattern[str]) -> list[Mark]:
    """Returns the marks for the ranges that `--round-marker` matches.

    A round's number is in the pattern's first group, or follows a word such as `iter`. Any other number at the end of a
    name may be a size, as in `gemm_1024`. It is a round only if such numbers are consecutive and none repeats.
    """
    marks: dict[str, Mark] = {}
    guessed: dict[str, list[str]] = defaultdict(list)
    for name in dict.fromkeys(names):
        known = _stated_number(name, pattern) or _COUNTER.search(name)
        if number := known or _LAST_WORD.search(name):
            marks[name] = Mark(int(number[1]), (name[: number.start(1)] + name[number.end(1) :]).strip(" _-#:"))
            guessed[marks[name].label] += [] if known else [name]
        else:
            marks[name] = Mark(label=name)
    uses = Counter(names)
    for group in filter(None, guessed.values()):
        if any(uses[name] > 1 for name in group) or not _are_consecutive([marks[name].number or 0 for name in group]):
            marks |= {name: Mark(label=name) for name in group}
    return list(map(marks.__getitem__, names))


def _stated_number(name: str, pattern: re.Pattern[str]) -> re.Match[str] | None:
    match = pattern.search(name)
    is_stated = match is not None and pattern.groups > 0 and (match[1] or "").isdecimal()
    return _NUMBER.search(name, *match.span(1)) if match and is_stated else None


def _are_consecutive(numbers: list[int]) -> bool:
    return max(numbers) - min(numbers) == len(numbers) - 1
