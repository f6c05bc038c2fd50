"""The `tracepipe` command. This is the only place where a failure becomes a message and an exit code.

CI takes exit code 1 to mean a fault in the benchmarks, so a failure of tracepipe must never exit with 1. This file
imports very little at its top, because Ctrl-C prints a traceback until `main` has started.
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
        if not signals.exit_code:  # a library may have turned the signal's exception into an error of its own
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
    """Prints lines to stderr, without secrets from URLs. Every failure message goes through here."""
    from tracepipe.prose import printable
    from tracepipe.redaction import without_secrets

    for line in lines:
        print(printable(without_secrets(line)), file=sys.stderr)
