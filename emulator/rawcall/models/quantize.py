"""Quantizes a GGUF file with llama.cpp's own quantizer."""

import ctypes
import os
from pathlib import Path

# The smaller ones are left out: they need an importance matrix, or ruin a model without one.
QUANTS = (
    *("Q2_K", "Q3_K_S", "Q3_K_M", "Q3_K_L", "Q4_0", "Q4_1", "Q4_K_S", "Q4_K_M", "IQ4_NL", "IQ4_XS"),
    *("Q5_0", "Q5_1", "Q5_K_S", "Q5_K_M", "Q6_K", "Q8_0", "F16", "BF16"),
)


def quantize(source: Path, target: Path, quant: str) -> None:
    import llama_cpp  # only here, so that a model can be fetched while llama.cpp is still being compiled

    from rawcall.backends.local.cores import usable_cores
    from rawcall.models.library import native_error, start_library

    start_library()
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{quant}")
    settings.nthread = usable_cores()
    if llama_cpp.llama_model_quantize(os.fsencode(source), os.fsencode(target), ctypes.byref(settings)):
        raise native_error(f"cannot quantize to {quant}")
