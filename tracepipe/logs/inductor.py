"""Inductor's `TORCH_LOGS=output_code`: the generated wrapper of each graph. It is parsed, never run."""

import ast
import re
import warnings
from collections.abc import Iterator

from tracepipe.logs.listing import WILDCARD, Listing, LogFormat

_TAG = "[__output_code]"
_START = "Output code:"
_END = "Output code written to:"
_KERNEL = re.compile(r"""(\w+) = async_compile\.triton\(['"](\w+)['"]""")
_FUNCTION = re.compile(r"( *)def (call|partition_\d+)\(")
_ARGUMENTS = re.compile(r"\.run\([^()\n]*\)")  # most of the syntax tree, and of no use
_BRANCHES = (ast.If, ast.For, ast.While)


def _pick(text: str) -> list[str]:
    """With the logger's tag, other output between the lines can be left out. TORCH_LOGS_FORMAT can remove it."""
    lines = text.split("\n")
    if _TAG not in text:
        return lines
    return [line.partition(_TAG)[2].removeprefix(" ") for line in lines if _TAG in line]


def _parse(picked: list[str]) -> Iterator[Listing]:
    starts = [index for index, line in enumerate(picked) if line.rstrip().endswith(_START)]
    for start, stop in zip(starts, [*starts[1:], len(picked)], strict=False):
        module = picked[start + 1 : stop]
        if (end := next((index for index, line in enumerate(module) if _END in line), None)) is not None:
            yield Listing(_launches(module[:end]), exact=True)


def _launches(module: list[str]) -> list[str]:
    """The Triton kernels that one call is sure to launch. Whatever else it calls may launch anything."""
    kernels = {match[1]: match[2] for line in module if (match := _KERNEL.match(line))}
    functions = dict(_functions(module))
    sure: list[str] = []
    unsure: set[str] = set()

    def visit(node: ast.AST, in_branch: bool) -> None:
        value = getattr(node, "value", None)
        callee = value.func if isinstance(value, ast.Call) else None
        if isinstance(callee, ast.Attribute) and callee.attr == "run" and isinstance(callee.value, ast.Name):
            if name := kernels.get(callee.value.id):
                (unsure.add if in_branch else sure.append)(name)
        elif callee is not None and (partition := functions.pop(_partition(callee), None)):
            visit(partition, in_branch)
        for child in (*getattr(node, "body", ()), *getattr(node, "orelse", ())):
            visit(child, in_branch or isinstance(node, _BRANCHES))

    if entry := functions.pop("call", None):
        try:
            visit(entry, in_branch=False)
        except RecursionError:
            return []
    return [name for name in sure if name not in unsure] + [WILDCARD]


def _functions(module: list[str]) -> Iterator[tuple[str, ast.AST]]:
    """Only the entry point and its partitions are parsed: the rest is long, and launches nothing in a call."""
    for index, line in enumerate(module):
        if match := _FUNCTION.match(line):
            indent, stop = len(match[1]), index + 1
            while stop < len(module) and not module[stop][: indent + 1].strip():
                stop += 1
            try:
                with warnings.catch_warnings(action="ignore"):
                    yield (
                        match[2],
                        ast.parse(_ARGUMENTS.sub(".run()", "\n".join(each[indent:] for each in module[index:stop]))),
                    )
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                continue


def _partition(callee: ast.expr) -> str:
    """The function behind `self.partitions[N]` or `partition_N`."""
    if isinstance(callee, ast.Subscript) and isinstance(callee.slice, ast.Constant):
        return f"partition_{callee.slice.value!r}"
    return callee.id if isinstance(callee, ast.Name) else ""


INDUCTOR = LogFormat("Inductor code", _START, _pick, _parse)
