"""Faster x86 kernels for Q8_0 weights and for attention, compiled on first use against the installed llama.cpp.

They only save time, so wherever they cannot be had, llama.cpp's own do the work.
"""

import ctypes
import logging
import os
import shlex
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any

import llama_cpp

from rawcall.models.cache import build_once, cache_folder, make_private_folder
from rawcall.models.library import LOADED_LIBRARY

_SWITCH = "RAWCALL_KERNELS"
_SOURCES = Path(__file__).parent
_LONGEST_COMPILE = 120  # seconds
# Best first: what Linux calls a set of instructions, and the compiler's flags for it.
INSTRUCTION_SETS = {
    "avx512_vnni": ("-mavx512vnni", "-mavx512bw", "-mavx512dq", "-mavx512vl"),
    "avx_vnni": ("-mavxvnni",),
    "avx2": (),
}
ATTENTION_HEAD_SIZES = (64, 128, 192, 256)
_FLAGS = ("-std=gnu11", "-O2", "-shared", "-fPIC", "-mavx2", "-mfma", "-mf16c")
_log = logging.getLogger("rawcall.kernels")


def kernel_callback() -> Any | None:
    """What a context takes as its `cb_eval`, or None where the kernels do not apply."""
    usable = usable_instruction_sets()
    if not usable or os.environ.get(_SWITCH) == "0":
        return None
    # Another build of llama.cpp may not fit the header, and a GPU or a BLAS library has no custom operations.
    if os.environ.get("LLAMA_CPP_LIB_PATH") or LOADED_LIBRARY.ggml_backend_dev_count() != 1:
        return None
    return compiled(usable[0])


def usable_instruction_sets() -> list[str]:
    with suppress(OSError), open("/proc/cpuinfo") as lines:
        features = next((line.split() for line in lines if line.startswith("flags")), [])
        return [name for name in INSTRUCTION_SETS if name in features]
    return []


@cache
def compiled(instruction_set: str) -> Any | None:
    try:
        library = ctypes.CDLL(str(_build([*_FLAGS, *INSTRUCTION_SETS[instruction_set]])))
    except (OSError, PackageNotFoundError, subprocess.SubprocessError) as error:
        cause = getattr(error, "stderr", None) or error
        _log.warning("The model runs without rawcall's faster kernels (%s=0 silences this): %.300s", _SWITCH, cause)
        return None
    return ctypes.cast(library.rawcall_visit, llama_cpp.ggml_backend_sched_eval_callback)


def _build(flags: Sequence[str]) -> Path:
    package = distribution("llama-cpp-python")
    header = Path(str(package.locate_file("include/ggml.h")))
    ggml = Path(llama_cpp.__file__).with_name("lib") / "libggml-base.so"
    inputs = b"".join(path.read_bytes() for path in (header, *sorted(_SOURCES.glob("*.[ch]"))))
    name = sha256(repr((package.version, flags)).encode() + inputs).hexdigest()[:24]
    folder = cache_folder() / "kernels"
    make_private_folder(folder)  # what is in it will run

    def compile_to(target: Path) -> None:
        compiler = shlex.split(os.environ.get("CC") or "cc")
        command: list[str | Path] = [*compiler, *flags, "-I", header.parent, _SOURCES / "graph.c", ggml, "-o", target]
        subprocess.run(command, check=True, capture_output=True, errors="replace", timeout=_LONGEST_COMPILE)

    return build_once(folder / f"{name}.so", compile_to)
