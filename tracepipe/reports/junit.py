"""JUnit XML: a test case for each benchmark, which fails with the text of its errors."""

from collections import defaultdict
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from tracepipe.model import Finding, Report
from tracepipe.prose import printable
from tracepipe.reports import wording
from tracepipe.reports.view import View


def render(report: Report, view: View) -> str:
    findings = defaultdict(list)
    for finding in report.finding_list:
        findings[finding.benchmark, finding.rank].append(finding)
    root = Element("testsuites", name="tracepipe")
    suite = SubElement(root, "testsuite", name="tracepipe", errors="0")
    for each in report.benchmarks:
        case = _case(suite, wording.label(each.name, each.rank), findings.pop((each.name, each.rank), []))
        kinds = [f"{title}: {time}, {rounds}" for title, time, rounds in wording.kind_rows(each, len(each.kinds))]
        if remarks := "; ".join(filter(None, [wording.remarks(each), *kinds])):
            output = case.find("system-out")
            output = SubElement(case, "system-out") if output is None else output
            output.text = "\n".join(filter(None, [output.text, printable(remarks)]))
        if each.time_ns is not None:
            case.set("time", f"{each.time_ns / 1e9:.9f}")
        if each.status == "doubtful":
            SubElement(case, "skipped", message=f"Doubtful: {wording.doubt(each)}.")
        elif each.status == "unchecked":
            SubElement(case, "skipped", message="There was no log, launch call or other round to check it against.")
    if rest := [finding for group in findings.values() for finding in group if finding.severity != "info"]:
        _case(suite, "(the inputs)", rest)
    for name, path in (("tests", "testcase"), ("failures", "*/failure"), ("skipped", "*/skipped")):
        suite.set(name, str(len(suite.findall(path))))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n'


def _case(suite: Element, name: str, findings: list[Finding]) -> Element:
    case = SubElement(suite, "testcase", classname="tracepipe", name=printable(name))
    if errors := [each for each in findings if each.severity == "error"]:
        SubElement(case, "failure", type=errors[0].kind, message=printable(errors[0].message)).text = _text(errors)
    if others := [each for each in findings if each.severity != "error"]:
        SubElement(case, "system-out").text = _text(others)
    return case


def _text(findings: list[Finding]) -> str:
    return "\n".join(printable(f"{each.severity}: {each.message}") for each in findings)
