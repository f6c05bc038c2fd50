"""The piecewise reader against a whole-file parse, and on damaged bytes."""

import json
import random

import pytest
from builders import event

from tracepipe.files.source import Source
from tracepipe.traces.kineto import pieces
from tracepipe.traces.kineto.collector import ROW, SiteIndex, unpacked
from tracepipe.traces.kineto.ranges import join, read_range, read_trace, split
from tracepipe.traces.marks import KNOWN_MARKS

MARKER = KNOWN_MARKS
NAMES = ["a", "void f<int>(char*)", "}, {", '"}, {"ph": "X", "cat": "kernel"', '"traceEvents": [', "\\", "]}", "核"]
LAYOUTS = [{}, {"indent": 2}, {"indent": "\t", "sort_keys": True}, {"separators": (",", ":"), "ensure_ascii": False}]


@pytest.fixture(autouse=True)
def small_head(monkeypatch):
    """Or the traces here would be read in one go."""
    monkeypatch.setattr(pieces, "_HEAD_BYTES", 96)
    monkeypatch.setattr(pieces, "_LAST_EVENTS_BYTES", 200)


def random_events(rng, count):
    odd = [{}, {"nested": [{"a": 1}, {"ph": "X", "cat": "kernel"}]}, {"grid": "1x1"}, {"big": 1 << 70}]
    return [
        event(
            rng.choice(["kernel", "cpu_op", "gpu_memcpy"]),
            rng.choice(NAMES),
            n,
            n / 8,
            correlation=n,
            **rng.choice(odd),
        )
        for n in range(1, count + 1)
    ]


def serialized(rng, events):
    devices = {"deviceProperties": [{"name": "H100"}, {"name": "H100"}]}
    decoy = {"config": {"traceEvents": []}}
    document = rng.choice([events, {"traceEvents": events} | devices, devices | decoy | {"traceEvents": events}])
    return json.dumps(document, **rng.choice(LAYOUTS)).encode()


def device_rows(events):
    return [(each["name"], each["ts"], each["dur"]) for each in events if each["cat"] != "cpu_op"]


def rows_of(trace):
    names = [key[1] for key in trace.sites]
    return [(names[site], ts, dur) for site, _, _, ts, dur in unpacked(trace.packed_rows, ROW).tolist()]


def read(tmp_path, data, chunk_bytes=1 << 18, range_bytes=None):
    (tmp_path / "t.json").write_bytes(data)
    source = Source("t.json", str(tmp_path / "t.json"), len(data))
    if range_bytes is None:
        return read_trace(source, SiteIndex(), MARKER, chunk_bytes)
    return join(source, (read_range(span, MARKER) for span in split(source, range_bytes)), SiteIndex(), MARKER)


@pytest.mark.parametrize("seed", range(60))
def test_equals_a_whole_file_parse_for_any_layout_piece_size_and_split(tmp_path, seed):
    rng = random.Random(seed)
    events = random_events(rng, rng.randint(1, 60))
    data = serialized(rng, events)
    ways = [{"chunk_bytes": size} for size in (7, rng.randint(50, 900), 1 << 18)]
    for way in ways + [{"range_bytes": len(data) // workers + 1} for workers in (2, 3, 7)]:
        trace = read(tmp_path, data, **way)
        assert (rows_of(trace), trace.damage) == (device_rows(events), []), way


@pytest.mark.parametrize("seed", range(8))
def test_a_file_cut_at_any_byte_never_miscounts(tmp_path, seed):
    rng = random.Random(seed)
    events = random_events(rng, 5)
    data, whole = serialized(rng, events), device_rows(events)
    for length in range(len(data)):
        trace = read(tmp_path, data[:length], rng.choice([40, 300, 1 << 18]))
        rows = rows_of(trace)
        assert rows == whole[: len(rows)]
        # An unclosed bare array is valid; any other cut that costs an event must say so.
        assert (
            rows == whole
            or trace.has_serious_damage
            or (data.startswith(b"[") and data[:length].rstrip(b", \n\t")[-1:] == b"}")
        )


KERNEL = b'{"ph": "X", "cat": "kernel", "name": "k", "pid": 0, "tid": 7, "ts": 1, "dur": 2}'
HOST = KERNEL.replace(b"kernel", b"cpu_op")
MIDDLES = {
    "bare quotes in a kernel": (KERNEL.replace(b'"k"', b'"say "hi""'), 3, False),
    "a control byte": (KERNEL.replace(b'"k"', b'"a\x07b"'), 3, False),
    "invalid UTF-8": (KERNEL.replace(b'"k"', b'"a\xffb"'), 3, False),
    "a broken host event": (HOST.replace(b'"dur": 2', b'"dur": 2, "args": {"dims": [[}'), 2, False),
    "a broken kernel": (KERNEL.replace(b'"dur": 2', b'"dur": 2x'), 2, True),
    "NUL bytes": (HOST[:30] + b"\0" * 20 + HOST[50:], 2, True),
    "endless nesting": (
        HOST.replace(b'"dur": 2', b'"dur": 2, "args": {"x": ' + b"[" * 99999 + b"]" * 99999 + b"}"),
        2,
        True,
    ),
}


@pytest.mark.parametrize("chunk_bytes", [50, 1 << 18])
@pytest.mark.parametrize(("middle", "kernels", "serious"), MIDDLES.values(), ids=MIDDLES)
def test_damage_is_placed_and_the_rest_is_read(tmp_path, middle, kernels, serious, chunk_bytes):
    head = b'{"traceEvents": [' + KERNEL + b", "
    trace = read(tmp_path, head + middle + b", " + KERNEL + b"]}", chunk_bytes)
    assert (trace.rows, [(each.offset, each.serious) for each in trace.damage]) == (
        kernels,
        [(len(head), serious)],
    )


def test_numbers_may_be_strings(tmp_path):
    trace = read(tmp_path, b"[" + KERNEL.replace(b"1,", b'"1.5",').replace(b"2}", b'"2"}') + b",")
    assert (rows_of(trace), trace.damage) == ([("k", 1.5, 2)], [])


@pytest.mark.parametrize("phases", [["X", "X"], [None, None], ["X", "M", None, "f", "?", 7]])
def test_only_complete_events_count_and_one_without_a_phase_is_one(tmp_path, phases):
    kernel = {"cat": "kernel", "name": "k", "ts": 1, "dur": 2}
    trace = read(tmp_path, json.dumps([kernel | {"ph": ph} if ph else kernel for ph in phases]).encode())
    assert (rows_of(trace), trace.damage) == ([("k", 1, 2)] * 2, [])


def among_kernels(name, category=b"python_function"):
    """Two host events with this name, the second of which ends the list."""
    host = KERNEL.replace(b"kernel", category).replace(b'"k"', b'"' + name + b'"')
    return b'{"traceEvents": [' + b", ".join([KERNEL, host, KERNEL, host]) + b"]}"


BARE_NAMES = [
    b'\x01\x1b"}\x7f\x02(12): \x10{\x03',
    b'"}]}',
    b'"}, {',
    b'"}, {"ph": "X", "cat": "kernel"',
    b'{"name": "step", "ts": 5, "ph": 1, "correlation": 2}',
    b'a", "pid": b',
    b'a", "b": 1}',
    b'\0"\xff\n',
    b"C:\\users\\",
]


@pytest.mark.parametrize("name", BARE_NAMES)
def test_a_host_event_may_have_any_name_wherever_pieces_are_cut(tmp_path, monkeypatch, name):
    monkeypatch.setattr(pieces, "_LAST_EVENTS_BYTES", 20)
    data = among_kernels(name, b"cpu_op")
    sizes = range(1, len(data), 3)
    for way in [{"chunk_bytes": size} for size in sizes] + [{"range_bytes": size} for size in sizes[10:]]:
        trace = read(tmp_path, data, **way)
        assert rows_of(trace) == [("k", 1, 2)] * 2, way
        assert [key[1] for key in trace.sites if key[0] == "cpu_op"] == [name.decode(errors="replace")], way
        assert [(each.offset, each.serious) for each in trace.damage] == [(data.index(b"}, ") + 3, False)], way


def test_a_frame_may_be_named_by_random_bytes(tmp_path):
    rng = random.Random(0)
    scraps = [b'"', b'"}', b"}", b"{", b"]", b",", b":", b"\\", b" ", b'"ph"', b'"ts"', b'"name"', b"\0"]
    for _ in range(500):
        name = b"".join(rng.choice([*scraps, rng.randbytes(2)]) for _ in range(rng.randint(1, 8)))
        trace = read(tmp_path, among_kernels(name), rng.choice([5, 60, 1 << 18]))
        assert (rows_of(trace), trace.has_serious_damage) == ([("k", 1, 2)] * 2, False), name


@pytest.mark.parametrize("name", [b"cut short" + KERNEL[: KERNEL.index(b'"k"') + 2], b"a" + b"\0" * 512 + b"b"])
def test_a_name_that_may_hide_a_kernel_spoils_the_trace(tmp_path, name):
    assert read(tmp_path, among_kernels(name)).has_serious_damage


def test_a_field_after_the_name_is_no_part_of_it(tmp_path):
    unusual = KERNEL.replace(b'"k"', b'"k", "note": "x"')
    trace = read(tmp_path, b"[" + b", ".join([unusual, MIDDLES["a broken host event"][0], unusual]) + b"]")
    assert rows_of(trace) == [("k", 1, 2)] * 2


def test_a_range_may_end_with_a_bare_name_and_need_not_be_read_again(tmp_path):
    host = HOST.replace(b'"k"', b'"say "hi""')
    (path := tmp_path / "trace.json").write_bytes(b'{"traceEvents": [' + b", ".join([host] * 20) + b"]}")
    spans = split(Source(path.name, str(path), path.stat().st_size), range_bytes=500)
    assert len(spans) > 1
    assert None not in [read_range(span, MARKER) for span in spans]
