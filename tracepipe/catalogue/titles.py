"""Pairs a test's name, as a log or a results file gives it, with a benchmark's folder or file name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from tracepipe.catalogue.series import Series

_WORD = re.compile(r"[^\W_]+")
_SOURCE_SUFFIX = re.compile(r"[._]py(?=[\W_])")


class TitleIndex:
    """Finds series by name. Punctuation is ignored unless it tells two names apart, as in `[-1]` and `[1]`."""

    def __init__(self, series: Sequence[Series], label: str) -> None:
        self._by_words: dict[tuple[str, ...], set[int]] = defaultdict(set)
        self._by_name: dict[str, set[int]] = defaultdict(set)
        for index, each in enumerate(series):
            for name in _names(each, label):
                self._by_name[name].add(index)
                self._by_words[_words(name)].add(index)
        self._by_words.pop((), None)
        self._by_letters: dict[str, list[tuple[str, ...]]] = defaultdict(list)
        for words in self._by_words:
            self._by_letters["".join(words)].append(words)

    def find(self, title: str) -> set[int]:
        """Returns the indexes of the series that a pytest node id, or a plain name, may refer to."""
        for candidate in _shorter_forms(title):
            if (words := _words(candidate)) in self._by_words:
                return self._by_name.get(candidate) or self._by_words[words]
            alike = self._by_letters.get("".join(words), ())
            if len(alike) == 1 and (len(alike[0]) == 1 or _numbers(alike[0]) == _numbers(words)):
                return self._by_words[alike[0]]
        return set()


def _names(series: Series, label: str) -> Iterable[str]:
    if series.manifest is not None:
        return [series.manifest.name]
    folder = series.folder or label
    return [folder.rpartition("/")[2], series.stem, f"{folder}/{series.stem}"]


def _shorter_forms(title: str) -> Iterable[str]:
    """Yields a title such as `dir/file.py::Class::test[p]`, and then ever shorter endings, down to `test[p]`."""
    path, bracket, parameters = title.partition("[")
    yield title
    for separator in re.finditer(r"::|/|\.(?!py)", path):
        yield path[separator.end() :] + bracket + parameters


def _words(name: str) -> tuple[str, ...]:
    return tuple(_WORD.findall(_SOURCE_SUFFIX.sub("", name)))


def _numbers(words: tuple[str, ...]) -> list[str]:
    return re.findall(r"[0-9]+", " ".join(words))
