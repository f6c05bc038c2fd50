"""Sets the times that pytest-benchmark published beside the true ones."""

from itertools import takewhile

from tracepipe.catalogue.series import Catalogue
from tracepipe.catalogue.titles import TitleIndex
from tracepipe.errors import UnreadableError
from tracepipe.logs.results import Published, read_published
from tracepipe.model import Benchmark, SkippedFile
from tracepipe.pipeline.batch import Outcome


def add_published(catalogue: Catalogue, titles: TitleIndex, outcomes: list[Outcome]) -> None:
    for index, published in _by_series(catalogue, titles).items():
        for verdict in outcomes[index].verdicts:
            if not verdict.benchmark.cut:  # a published time is that of a whole call of the test
                _add(verdict.benchmark, published)


def _by_series(catalogue: Catalogue, titles: TitleIndex) -> dict[int, Published]:
    """A benchmark takes the results nearest to it, and none if those disagree."""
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
    """The recorder notes the calls in a round as `iterations`, and the published time is that of one call."""
    calls = "" if "iterations" in published.params else benchmark.params.get("iterations", "")
    benchmark.published_ns = published.time_ns * (int(calls) if calls.isdecimal() else 1)
    benchmark.params = benchmark.params or published.params
