"""Removes the names of the input files from the report that goes into a bundle."""

import re

from msgspec import structs

from tracepipe.manifest import LAUNCH_LOG_NAME
from tracepipe.model import Report
from tracepipe.options import Options
from tracepipe.pipeline.analysis import Analysis


def public_report(analysis: Analysis, bundle_name: str) -> Report:
    """Gives a copy, whose benchmarks and findings are in the same order as in the original."""
    masks = dict.fromkeys(analysis.log_paths, LAUNCH_LOG_NAME)
    # A name that is one plain word may be that of a kernel, or any other word of a message, so it stays.
    names = [name for name in masks if not name.isalpha()]
    alternatives = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    private = re.compile(rf"(?<![^\W_])(?:{alternatives})(?![^\W_])" if names else "(?!)")

    def masked(text: str) -> str:
        return private.sub(lambda match: masks[match[0]], text)

    return Report(
        schema_version=2,
        recorded_at=analysis.report.recorded_at,
        label=analysis.report.label,
        inputs=[bundle_name],
        options=Options(ignore=analysis.options.ignore, metric=analysis.options.metric),
        benchmarks=analysis.report.benchmarks,
        finding_list=[structs.replace(each, message=masked(each.message)) for each in analysis.report.finding_list],
        traces=[],
    )
