"""Kernel names: how they are demangled, matched with the names in a log, and shortened for reports."""

import re
from collections.abc import Iterable
from functools import lru_cache
from hashlib import sha256

from tracepipe.prose import listed

WHOLE_REPLAY = "Replay of CUDA graph"
"""How the name of a graph's replay starts, if it was recorded as one event and not node by node."""
HOST_COPIES = ("Memcpy HtoD", "Memcpy DtoH")
"""How the names of copies to and from the host start."""

_NVFUSER = re.compile(r"nvfuser_[a-z_]+?_f(\d+)_c\d+_r\d+_g(\d+)")
_MANGLED_NVFUSER = re.compile(_NVFUSER.pattern + "(?=[EI])")
_ROCM_SUFFIX = re.compile(r"\.kd$| \[clone \.kd\]$")
_OLD_TRITON_SUFFIX = re.compile(r"_0d?(?:\d+[dec]*)+$")
_ANONYMOUS = "(anonymous namespace)::"
_BRACKET = re.compile(r"[<>()]")
_RUN_IDS = re.compile(r"(?<=[a-z])_f\d+_c\d+_r\d+(?=_g\d)")
_INDUCTOR_NUMBER = re.compile(r"^(triton_[a-z]{3}_fused\w*?)_\d+$")
_IDENTIFIER = re.compile(r"[A-Za-z_]\w*")
_OPERATION = re.compile(r"Functor|_kernel_cuda$|_kernel_impl$|KernelImpl$|Ops?$|_functor$|_kernel$")
_WRAPPERS = re.compile(r"gpu_kernel|(?:[AB]?Unary|Binary)Functor$|ReduceOp$|OpaqueType$")
_LAMBDA_OWNER = re.compile(r"::(?!gpu_kernel)(\w+)(?:<[^<>]*>)?\([^()]*\)::\{lambda")
_INTEGER_FILL = re.compile(r"FillFunctor<(?:int|long|short|(?:signed |unsigned )?char)>")
_CACHED = 1 << 16
_LONGEST_LABEL = 72
"""A label fits on an indented line of an 80-column terminal."""
_HASH_LENGTH = 5
"""Two kernels with the same short name get the same hash about once in a million times."""


@lru_cache(_CACHED)
def demangled(name: str) -> str:
    """The name as Kineto spells it when its own demangler succeeds."""
    if ".kd" in name:
        name = _ROCM_SUFFIX.sub("", name)
    if not name.startswith("_Z"):
        return name
    import demangle

    return demangle.demangle(name, style="gnu")


def logged_name(name: str) -> str:
    """The kernel name to use for an entry of a log, which may be mangled."""
    # An nvFuser kernel's ids identify it, and finding them costs a fiftieth of demangling.
    if name.startswith("_Z") and (match := _MANGLED_NVFUSER.search(name)):
        return match[0]
    return demangled(name)


def nvfuser_ids(fusion: str, group: str) -> str:
    """A placeholder name for an nvFuser kernel of which a log gives only the fusion and group ids."""
    return f"nvfuser_*_f{fusion}_*_g{group}"


@lru_cache(_CACHED)
def spelling(name: str) -> str:
    """Normalises a name, so that a trace and a log that write it differently still match."""
    if not (name.isascii() and name.isprintable()):
        return "unknown"  # Kineto writes this in place of any such name
    return "Kernel" if name == "kernel" else name.replace(" ", "")


@lru_cache(_CACHED)
def aliases(name: str) -> tuple[str, ...]:
    """Every spelling by which a log may mean this kernel, the least specific first."""
    bare, forms = name, [name]
    if not name.isidentifier():
        qualified, template = _split(name)
        bare = qualified.rpartition("::")[2]
        forms = [bare, qualified, bare + template, qualified + template, name.removeprefix("void "), name]
    if ids := _NVFUSER.fullmatch(bare):
        forms.insert(0, nvfuser_ids(*ids.groups()))
    elif "_0" in bare:
        forms.insert(0, _OLD_TRITON_SUFFIX.sub("", bare))
    return tuple(map(spelling, dict.fromkeys(forms)))


def is_fill(name: str) -> bool:
    """Whether a device event sets a buffer of integers, as an L2 flush does."""
    return name.startswith("Memset") or ("FillFunctor<" in name and bool(_INTEGER_FILL.search(name)))


@lru_cache(_CACHED)
def stable_name(name: str) -> str:
    """The name without the ids that change from run to run."""
    return _INDUCTOR_NUMBER.sub(r"\1", _RUN_IDS.sub("", name))


@lru_cache(_CACHED)
def short_name(name: str) -> str:
    """The function's own name and, for PyTorch's generic kernels, the operation that it applies."""
    qualified, template = _split(name)
    bare = qualified.rpartition("::")[2] or name
    words = _IDENTIFIER.findall(template)
    operation = next((word for word in words if _OPERATION.search(word) and not _WRAPPERS.match(word)), None)
    if operation is None and (owner := _LAMBDA_OWNER.search(template)):
        operation = owner[1]
    if operation is None and bare.lower() in ("kernel", "kernel2", "device_kernel"):
        operation = max(words, key=len, default=None)
    return f"{bare}<{operation}>" if operation else bare


@lru_cache(_CACHED)
def kernel_label(name: str) -> str:
    """What every output calls a kernel, such as `gemm#55e99` for `void gemm<float>(int)`.

    Many kernels share a short name, so a label that leaves out any part of the name ends in a hash of the whole name.
    The label depends on nothing else, and is therefore the same in every finding, table and run.
    """
    short = short_name(name)
    is_unambiguous = short == name or _NVFUSER.fullmatch(short)  # nvFuser numbers its kernels itself
    if is_unambiguous and len(short) <= _LONGEST_LABEL:
        return short
    suffix = "#" + short_hash(name, _HASH_LENGTH)
    return clipped(short, _LONGEST_LABEL - len(suffix)) + suffix


def short_hash(text: str, length: int) -> str:
    """Hexadecimal digits that stand for the text, and are the same on every machine."""
    return sha256(text.encode(errors="backslashreplace")).hexdigest()[:length]


def listed_names(names: Iterable[str], most: int = 3) -> str:
    """The labels of some kernels, for a message: `a, b, c and 4 more`."""
    return listed(list(map(kernel_label, dict.fromkeys(names))), most)


def clipped(text: str, width: int) -> str:
    """Replaces the middle of a long text with dots. The end is kept, because that is where names tend to differ."""
    if len(text) <= width:
        return text
    head = (width - 3) * 2 // 5
    return f"{text[:head]}...{text[len(text) - (width - 3 - head) :]}"


def natural_order(name: str) -> list[str]:
    """A sort key that puts `size=9` before `size=10`."""
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"([0-9]+)", name)]


def _split(name: str) -> tuple[str, str]:
    """A C++ signature's qualified function name, and its template arguments with their brackets."""
    if name.startswith(("Memcpy ", "Memset ")):
        return name, ""
    text = name.removeprefix("void ").replace(_ANONYMOUS, "")
    depth = start = opened = 0
    for bracket in _BRACKET.finditer(text):
        if bracket[0] == "(" and depth == 0:
            return text[start : bracket.start()], ""
        if bracket[0] in "<(":
            opened = opened if depth else bracket.start()
            depth += 1
        elif (depth := depth - 1) == 0:
            after = text[bracket.end() : bracket.end() + 1]
            if after in ("", "("):
                return text[start:opened].rpartition(" ")[2], text[opened : bracket.end()]
            start = bracket.end() + 1 if after == " " else start  # that was the return type
    return text[start:], ""
