"""Follows the calls in the Python that Inductor generates for one graph. The code is parsed, never run."""

import ast
import re
import warnings
from itertools import zip_longest

from tracepipe.errors import UnreadableError

_KERNEL = re.compile(r"""(\w+) = async_compile\.triton\(['"](\w+)['"]""")
_FUNCTION = re.compile(r" *def (\w+)\(")
_BRANCHES = (ast.If, ast.For, ast.While)
# Sizes that depend on the data are called u0, u1 and so on. Any other size that is 0 gets a graph of its own.
_DATA_DEPENDENT_SIZE = re.compile(r"u\d+")
_DERIVED_SIZE = re.compile(r"\w+numel\w*|ps\d+")
_PARAMETER_OUTSIDE_THE_GRID = re.compile(r"r\d*_?numel|ks\d+")
# Parsing arguments takes most of the time, so they are removed first unless one of them may be a size of 0.
_PLAIN_ARGUMENTS = re.compile(r"\.run\((?![^\n]*(?:\b(?:u\d+|ps\d+|0)\b|numel))[^()\n]*\)")
_MOST_LAUNCHES = 10_000_000
"""Functions that call each other twice double the list at each level, so it needs a limit to fit in memory."""


def sure_launches(module: list[str]) -> list[str]:
    """The Triton launches of one call, in order. Kernels whose number of launches depends on the data are left out."""
    wrapper = _Wrapper(module)
    try:
        launches = wrapper.launches_of("call")
    except RecursionError:
        return []
    return [name for name in launches if name not in wrapper.unsure]


class _Wrapper:
    """Only the functions that a call reaches are parsed: the rest of the module is long, and launches nothing."""

    def __init__(self, module: list[str]) -> None:
        self.unsure: set[str] = set()
        self._module = module
        self._kernels = {match[1]: match[2] for line in module if (match := _KERNEL.match(line))}
        self._starts = {match[1]: index for index, line in enumerate(module) if (match := _FUNCTION.match(line))}
        self._launches: dict[str, list[str]] = {}
        self._derived_from_data: set[str] = set()

    def launches_of(self, function: str) -> list[str]:
        if function not in self._launches:
            self._launches[function] = []  # a function that calls itself must not be followed for ever
            self._launches[function] = self._launches_in(self._body(function))
        return self._launches[function]

    def _launches_in(self, statements: list[ast.stmt]) -> list[str]:
        launches: list[str] = []
        for statement in statements:
            if isinstance(statement, ast.Assign):
                self._note_derived_size(statement)
            if isinstance(call := getattr(statement, "value", None), ast.Call):
                launches += self._launches_by(call)
            elif isinstance(statement, _BRANCHES):
                self.unsure.update(self._launches_in(statement.body + statement.orelse))
            elif isinstance(statement, ast.With | ast.Try):
                launches += self._launches_in(statement.body)
            if len(launches) > _MOST_LAUNCHES:
                raise UnreadableError(f"one call of its code has over {_MOST_LAUNCHES:,} launches")
        return launches

    def _launches_by(self, call: ast.Call) -> list[str]:
        match call.func:
            case ast.Attribute(ast.Name(variable), "run") if variable in self._kernels:
                kernel = self._kernels[variable]
                if self._may_have_an_empty_grid(kernel, call.args):
                    self.unsure.add(kernel)
                return [kernel]
            case ast.Subscript(ast.Attribute(attr="partitions"), ast.Constant(int(number))):
                return self.launches_of(f"partition_{number}")
            case ast.Name(function):
                return self.launches_of(function)
        return []

    def _may_have_an_empty_grid(self, kernel: str, arguments: list[ast.expr]) -> bool:
        """Whether the grid may be empty, in which case Triton skips the launch.

        The size of a reduction does not count: over no elements it still runs, as it must write its result.
        """
        if not kernel.startswith("triton_"):  # a kernel of the user's own gets its grid as the last three arguments
            return any(self._depends_on_data(size) or ast.unparse(size) == "0" for size in arguments[-3:])
        signature = self._module[self._starts[kernel]] if kernel in self._starts else ""
        parameters = [each.strip() for each in signature.partition("(")[2].split(",")]
        return any(
            self._depends_on_data(argument) and not _PARAMETER_OUTSIDE_THE_GRID.fullmatch(parameter or "")
            for argument, parameter in zip_longest(arguments, parameters[: len(arguments)])
        )

    def _note_derived_size(self, assignment: ast.Assign) -> None:
        """Remembers a variable that holds a size which depends on the data, as in `triton_poi_0_xnumel = 4*u0`."""
        match assignment.targets:
            case [ast.Name(size)] if _DERIVED_SIZE.fullmatch(size) and self._depends_on_data(assignment.value):
                self._derived_from_data.add(size)

    def _depends_on_data(self, expression: ast.expr) -> bool:
        names = (node.id for node in ast.walk(expression) if isinstance(node, ast.Name))
        return any(name in self._derived_from_data or _DATA_DEPENDENT_SIZE.fullmatch(name) for name in names)

    def _body(self, function: str) -> list[ast.stmt]:
        """The statements of a function of this module, or none if it is imported or cannot be parsed."""
        if (start := self._starts.get(function)) is None:
            return []
        indent, stop = self._module[start].index("def"), start + 1
        while stop < len(self._module) and not self._module[stop][: indent + 1].strip():
            stop += 1
        code = "\n".join(line[indent:] for line in self._module[start:stop])
        try:
            with warnings.catch_warnings(action="ignore"):
                definition = ast.parse(_PLAIN_ARGUMENTS.sub(".run()", code)).body[0]
        except (SyntaxError, ValueError, MemoryError):
            return []
        return definition.body if isinstance(definition, ast.FunctionDef) else []
