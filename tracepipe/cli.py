"""The `tracepipe` command. Here alone does a failure become a message and an exit code.

CI reads exit code 1 as a verdict, so no failure may end with it. This file imports next to nothing at its top, because
Ctrl-C gives a traceback until `main` has begun.
"""

import sys

from tracepipe.commands.signals import Signals
from tracepipe.commands.streams import guard_streams
from tracepipe.errors import TracepipeError

NO_VERDICT = 2


def main() -> None:
    signals = Signals()
    guard_streams()
    try:
        with signals.unwinding():
            code = _run()
    except BaseException as error:
        code = NO_VERDICT
        if not signals.exit_code:  # a library may have turned the stop into an error of its own
            _explain(error)
    sys.exit(signals.exit_code or code)


def _run() -> int:
    from tracepipe.commands.app import run

    code = run()
    sys.stdout.flush()
    return code


def _explain(error: BaseException) -> None:
    if not isinstance(error, TracepipeError):
        from traceback import format_exception

        _say(*"".join(format_exception(error)).splitlines(), "tracepipe: an unexpected error stopped the command")
    elif sys.argv[1:]:
        _say(f"tracepipe: {error}")
    else:
        _say(*str(error).splitlines())  # the help


def _say(*lines: str) -> None:
    """Prints every message about a failure."""
    from tracepipe.prose import printable
    from tracepipe.redaction import without_secrets

    for line in lines:
        print(printable(without_secrets(line)), file=sys.stderr)
