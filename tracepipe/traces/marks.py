"""The names of the ranges that mark rounds: those that harnesses are known to write, and a user's own."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

FLUSH_MARK = "tilelang::cache_flush"
_IDLE = r"0\(.*\)_generation_0\("
_VLLM_STEP = rf"execute_(?:\d+_)?context_(?!{_IDLE})(?P<prefills>\d+)\(.*\)_generation_(?P<decodes>\d+)\(.*\)"
"""A step with no request is no round."""
_FAMILIES = {
    "round N": r"round (?P<round>\d+)",
    "Inductor's calls": r"inductor_do_bench_using_profiling|_CALLABLE",
    "vLLM's steps": _VLLM_STEP,
    "SGLang's steps": r"step\[(?P<mode>[A-Z_]+) .*\]",
    "ProfilerStep#N": r"ProfilerStep#(?P<step>\d+)",
}
"""By priority: a step of the profiler's schedule may hold many of any other."""
MARKS_OF_ONE_CALL = _FAMILIES.keys() - {"ProfilerStep#N"}
"""These say what one call is, so fills inside them are its work."""
KNOWN_MARKS = re.compile(f"^(?:{'|'.join([*_FAMILIES.values(), FLUSH_MARK])})$")
USERS_MARKS = "--round-marker"
_PATTERNS = {family: re.compile(pattern) for family, pattern in _FAMILIES.items()}
_NUMBER = re.compile(r"([0-9]{1,18})")
_COUNTER = re.compile(r"(?<![a-z])(?:round|it|iter|iteration|step|rep|run|trial)[ _#:=-]*([0-9]{1,18})", re.I)
_LAST_WORD = re.compile(r"(?<![a-z0-9])([0-9]{1,18})(?![a-z0-9])[^0-9]*$", re.I)


class Mark(NamedTuple):
    """Ranges with different labels are different benchmarks. A phase, such as `decode`, is a kind of work."""

    number: int | None = None
    label: str = ""
    phase: str = ""


def marker_pattern(round_marker: str | None, whole_files: bool) -> re.Pattern[str]:
    """The ranges that a reader must keep."""
    return re.compile("(?!)") if whole_files else re.compile(round_marker) if round_marker else KNOWN_MARKS


def families(names: set[str], pattern: re.Pattern[str]) -> dict[str, set[str]]:
    """The names of each family of marks, the best family first."""
    if pattern.pattern != KNOWN_MARKS.pattern:
        return {USERS_MARKS: names}
    return {family: set(filter(own.fullmatch, names)) for family, own in _PATTERNS.items()}


def read_marks(names: list[str], family: str, pattern: re.Pattern[str]) -> list[Mark]:
    """`names` has an item for each range of one file."""
    if family == USERS_MARKS:
        return _users_marks(names, pattern)
    marks = {name: _known_mark(match.groupdict()) for name in set(names) if (match := _PATTERNS[family].match(name))}
    return list(map(marks.__getitem__, names))


def _known_mark(fields: dict[str, str]) -> Mark:
    if number := fields.get("round") or fields.get("step"):
        return Mark(int(number[-18:]))
    if "prefills" in fields:
        phases = [phase for phase in ("prefill", "decode") if fields[f"{phase}s"].strip("0")]
        return Mark(phase=" and ".join(phases))
    return Mark(phase=fields.get("mode", "").lower())


def _users_marks(names: list[str], pattern: re.Pattern[str]) -> list[Mark]:
    """A round's number is in the pattern's first group, or follows a word such as `iter`.

    Any other number at the end of a name may be a size, as in `gemm_1024`, unless the numbers count the ranges.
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
        if any(uses[name] > 1 for name in group) or not _count_rounds([marks[name].number or 0 for name in group]):
            marks |= {name: Mark(label=name) for name in group}
    return list(map(marks.__getitem__, names))


def _stated_number(name: str, pattern: re.Pattern[str]) -> re.Match[str] | None:
    match = pattern.search(name)
    is_stated = match is not None and pattern.groups > 0 and (match[1] or "").isdecimal()
    return _NUMBER.search(name, *match.span(1)) if match and is_stated else None


def _count_rounds(numbers: list[int]) -> bool:
    """Whether they run on without a hole."""
    return max(numbers) - min(numbers) == len(numbers) - 1
