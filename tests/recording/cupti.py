"""Builds libraries for LD_PRELOAD that make a CUDA 13 torch lose the first records of its profiler sessions."""

import re
import subprocess
import zipfile
from pathlib import Path

FORWARDER = """
long {name}(long a, long b, long c, long d, long e, long f) {{
  static long (*call)(long, long, long, long, long, long);
  if (!call) call = dlsym(dlopen("{real}", RTLD_NOW | RTLD_DEEPBIND), "{name}");
  return call(a, b, c, d, e, f);
}}
"""


def simulated(folder):
    """Drops the first $LOSE_HEAD kernels of every session but the first."""
    return compiled(Path(__file__).with_name("scripts").joinpath("lose_head.c").read_text(), folder / "lose_head.so")


def real(folder, wheel):
    """Forwards every call of CUPTI to the library in a wheel of nvidia-cuda-cupti-cu12."""
    with zipfile.ZipFile(wheel) as archive:
        library = archive.extract("nvidia/cuda_cupti/lib/libcupti.so.12", folder)
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
    forwarders = [FORWARDER.format(name=name, real=library) for name in re.findall(r" (cupti\w+)", symbols)]
    return compiled("#define _GNU_SOURCE\n#include <dlfcn.h>\n" + "".join(forwarders), folder / "old_cupti.so")


def compiled(source, path):
    subprocess.run(
        ["gcc", "-O1", "-shared", "-fPIC", "-o", path, "-x", "c", "-", "-ldl"], input=source, text=True, check=True
    )
    return str(path)
