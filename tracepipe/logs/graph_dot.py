"""The DOT dump of a CUDA or ROCm graph: a node for each launch, ordered by the edges."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from tracepipe.logs.listing import Grid, Listing, LogFormat, three_dimensions

_PART = re.compile(
    r"digraph dot"
    r'|"graph_\d+_node_\d+" *(?:-> *"graph_\d+_node_\d+"|\[)'
    # CUDA writes a grid as a number or in escaped braces, and ROCm writes it in parentheses.
    r"|\| [A-Za-z_][\w$.]*\\<\\<\\<(?:\d+|\\\{[\d, ]+\\\}|\([\d, ]+\))"
    r"|CONDITIONAL"
)
_NODE = re.compile(r"graph_\d+_node_\d+")


def _parse(picked: list[str]) -> Iterator[Listing]:
    starts = [index for index, part in enumerate(picked) if part == "digraph dot"]
    for start, stop in zip(starts, [*starts[1:], len(picked)], strict=False):
        # The body of a conditional node runs any number of times, so the launches of such a graph are unknown.
        if "CONDITIONAL" not in picked[start:stop]:
            yield _graph(picked[start + 1 : stop])


def _graph(parts: list[str]) -> Listing:
    numbers: dict[str, int] = {}
    kernels: dict[int, tuple[str, Grid]] = {}
    edges = []
    node = 0
    for part in parts:
        if part.startswith("|"):
            name, _, grid = part[2:].partition("\\<")
            kernels[node] = name, three_dimensions([int(size) for size in re.findall(r"\d{1,18}", grid)])
        elif len(ends := [numbers.setdefault(name, len(numbers)) for name in _NODE.findall(part)]) == 2:
            edges.append(ends)
        else:
            node = ends[0]
    launches = [kernels[node] for node in _dependency_order(len(numbers), edges) if node in kernels]
    return Listing([name for name, _ in launches], [grid for _, grid in launches], exact=True)


def _dependency_order(nodes: int, edges: list[list[int]]) -> list[int]:
    """Sorts the nodes so that each follows those that it depends on. Parallel branches keep the file's order."""
    waits, followers = Counter(after for _, after in edges), defaultdict(list)
    for before, after in edges:
        followers[before].append(after)
    ready, order = [node for node in range(nodes) if not waits[node]], []
    while ready:
        order.append(heapq.heappop(ready))
        for follower in followers[order[-1]]:
            waits[follower] -= 1
            if not waits[follower]:
                heapq.heappush(ready, follower)
    return order if len(order) == nodes else list(range(nodes))


GRAPH_DOT = LogFormat("graph dump", "digraph dot", _PART.findall, _parse)
