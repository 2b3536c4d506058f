"""Fetches a model from the Hugging Face hub: a GGUF file as it is, a safetensors checkpoint converted."""

import re
from fnmatch import fnmatch
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub import errors

from rawcall.errors import ModelError
from rawcall.models.cache import announce, build_once, cache_folder
from rawcall.models.convert import DEFAULT_QUANT, QUANTS, check_convertible, convert_checkpoint, converted_name
from rawcall.models.convert_embedder import EMBEDDER_FILES, convert_embedder

_PREFERRED_QUANTS = ("Q4_K_M", "Q8_0")
_SETTINGS_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja", "model.*.json")
_PART = re.compile(r"-\d{5}-of-\d{5}(?=\.gguf$)")
_QUANT = re.compile(r"(?<![A-Z0-9])(?:[IT]?Q\d\w*|B?FP?\d\d|MXFP4\w*)(?![A-Z0-9])", re.IGNORECASE)


def fetch_model(repository: str, quant: str | None) -> Path:
    folder = cache_folder() / "hub" / repository
    name = folder.name
    target_quant = (quant or DEFAULT_QUANT).upper()
    converted = folder / converted_name(name, target_quant)
    # GGUF files stay in the hub's cache. Noting where lets a later run go without the list of files.
    note = folder / f"{quant or 'default'}.location"
    if converted.exists():
        return converted
    if note.exists() and (noted := Path(note.read_text("utf-8"))).exists():
        return noted

    files = _list_files(repository)
    # A vision projector is a GGUF file too, but not a model.
    if builds := [file for file in files if file.endswith(".gguf") and "mmproj" not in file.lower()]:
        parts = _choose_build(repository, builds, quant)
        announce(f"Downloading {parts[0]} from {repository} (once)")
        path = _download(repository, parts)[0]
        note.unlink(missing_ok=True)
        build_once(note, lambda partial: partial.write_text(str(path), "utf-8"))
        return path

    weights = [file for file in files if fnmatch(file, "model*.safetensors")]
    if not weights or "config.json" not in files:
        raise ModelError(f"{repository} holds neither a GGUF file nor a safetensors checkpoint")
    if target_quant not in QUANTS:
        raise ModelError(
            f"{repository} has no quant {quant}: it is a checkpoint, which converts to {', '.join(QUANTS)}"
        )

    def download_and_convert(partial: Path) -> None:
        announce(f"Downloading {repository} (once)")
        settings = [file for file in files if any(fnmatch(file, pattern) for pattern in _SETTINGS_FILES)]
        checkpoint = _download(repository, settings)[0].parent
        check_convertible(checkpoint)  # before gigabytes are fetched in vain
        _download(repository, weights)
        convert_checkpoint(checkpoint, partial, name, target_quant)

    return build_once(converted, download_and_convert)


def fetch_embedder(repository: str) -> Path:
    folder = cache_folder() / "embedders" / repository

    def download_and_convert(partial: Path) -> None:
        announce(f"Downloading {repository} (once)")
        convert_embedder(_download(repository, list(EMBEDDER_FILES))[0].parent, partial, folder.name)

    return build_once(folder / converted_name(folder.name), download_and_convert)


def _choose_build(repository: str, files: list[str], quant: str | None) -> list[str]:
    """The files of one build, first part first."""
    builds: dict[str, list[str]] = {}
    for file in sorted(files):
        builds.setdefault(_PART.sub("", file), []).append(file)
    if quant is None and len(builds) == 1:
        return next(iter(builds.values()))
    for wanted in [quant] if quant else _PREFERRED_QUANTS:
        for build in sorted(builds, key=len):
            if wanted.upper() in (_quant_of(build), Path(build).name.upper()):
                return builds[build]
    offered = ", ".join(sorted({_quant_of(build) or Path(build).name for build in builds}))
    missing = quant or " or ".join(_PREFERRED_QUANTS)
    raise ModelError(f"{repository} has no quant {missing}; name one of {offered}, as in hf:{repository}:QUANT")


def _quant_of(file: str) -> str | None:
    found = _QUANT.findall(file)
    return found[-1].upper() if found else None


def _list_files(repository: str) -> list[str]:
    try:
        return hub.list_repo_files(repository)
    except Exception as error:  # the hub's client lets through the errors of whichever HTTP library it uses
        if not isinstance(error, errors.HFValidationError):
            config = hub.try_to_load_from_cache(repository, "config.json")
            if isinstance(config, str) and any(Path(config).parent.glob("*.safetensors")):
                return [path.name for path in Path(config).parent.iterdir()]
        raise _explain(repository, error) from error


def _download(repository: str, files: list[str]) -> list[Path]:
    try:
        return [Path(hub.hf_hub_download(repository, file)).absolute() for file in files]
    except Exception as error:
        raise _explain(repository, error) from error


def _explain(repository: str, error: Exception) -> ModelError:
    if isinstance(error, errors.GatedRepoError):
        return ModelError(f"{repository} is gated: accept its licence on Hugging Face, and set HF_TOKEN")
    if isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError):
        return ModelError(f"Hugging Face has no repository {repository}; for a private one, set HF_TOKEN")
    if isinstance(error, errors.HfHubHTTPError) and error.response is not None:
        status = error.response.status_code
        return ModelError(f"cannot download {repository}: Hugging Face answered HTTP {status}; is the name right?")
    cause = " ".join(str(error).split()) or type(error).__name__
    return ModelError(f"cannot download {repository}, and it is not in the cache (are you offline?): {cause}")
