"""Quantizes a GGUF file with llama.cpp's own quantizer."""

import ctypes
import os
from pathlib import Path

import llama_cpp

from rawcall.backends.local.cores import usable_cores
from rawcall.models.library import native_error, start_library


def quantize(source: Path, target: Path, quant: str) -> None:
    start_library()
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{quant}")
    settings.nthread = usable_cores()
    if llama_cpp.llama_model_quantize(os.fsencode(source), os.fsencode(target), ctypes.byref(settings)):
        raise native_error(f"cannot quantize to {quant}")
