"""Adds the times that pytest-benchmark published to the benchmarks, so that reports can show both."""

from itertools import takewhile

from tracepipe.catalogue.series import Catalogue
from tracepipe.catalogue.titles import TitleIndex
from tracepipe.errors import UnreadableError
from tracepipe.logs.results import Published, read_published
from tracepipe.model import Benchmark, SkippedFile
from tracepipe.pipeline.batch import SeriesResult


def add_published(catalogue: Catalogue, titles: TitleIndex, outcomes: list[SeriesResult]) -> None:
    for index, published in _by_series(catalogue, titles).items():
        for verdict in outcomes[index].verdicts:
            # A published time is for a whole call of the test, so it does not apply to a part of one.
            if not verdict.benchmark.cut:
                _add(verdict.benchmark, published)


def _by_series(catalogue: Catalogue, titles: TitleIndex) -> dict[int, Published]:
    """Returns the published result of each series, by its index.

    The results file that shares the most folders with the series wins. If such files disagree, the series gets none.
    """
    found: dict[int, dict[int, dict[int, Published]]] = {}
    for source in catalogue.results:
        try:
            published = read_published(source)
        except UnreadableError as error:
            catalogue.skipped.append(SkippedFile(source.path, str(error)))
            continue
        folder = source.path.split("/")[:-1]
        for title, result in published.items():
            for index in titles.find(title):
                parts = zip(folder, catalogue.series[index].directory.split("/"), strict=False)
                nearness = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], parts))
                found.setdefault(index, {}).setdefault(nearness, {})[result.time_ns] = result
    nearest = {index: list(each[max(each)].values()) for index, each in found.items()}
    return {index: results[0] for index, results in nearest.items() if len(results) == 1}


def _add(benchmark: Benchmark, published: Published) -> None:
    """Scales the published time, which is for one call, by the `iterations` that the recorder noted for a round."""
    calls = "" if "iterations" in published.params else benchmark.params.get("iterations", "")
    benchmark.published_ns = published.time_ns * (int(calls) if calls.isdecimal() else 1)
    benchmark.params = benchmark.params or published.params
