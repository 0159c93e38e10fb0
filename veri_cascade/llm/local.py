"""`--model local`: a model from Hugging Face, served by our own Ollama on loopback."""

from __future__ import annotations

import asyncio
import contextlib
import functools
import logging
import os
import re
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from veri_cascade.core import EndpointError, InputError, ToolError, digest
from veri_cascade.eda import install, toolchain
from veri_cascade.eda.process import die_with_parent
from veri_cascade.files import home, write_atomically

log = logging.getLogger(__name__)

PREFERRED = "Qwen/Qwen2.5-Coder-7B-Instruct-GGUF"
FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
CONTEXT_TOKENS = 8192
_CHATML = "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"


def is_local(model: str) -> bool:
    return model == "local" or model.startswith("local:")


def is_small(model: str) -> bool:
    """Whether its name gives it under 3 billion weights. Such a model rambles on after its design."""
    size = re.search(r"(?i)-([\d.]+)([mb])\b", model)
    return is_local(model) and size is not None and (size[2].lower() == "m" or float(size[1]) < 3)


def has_gpu() -> bool:
    return Path("/dev/nvidiactl").exists()


def _marker(repository: str) -> Path:
    return home() / "ollama" / f"{digest(repository)}.imported"


def imported() -> list[str]:
    return sorted(path.read_text() for path in (home() / "ollama").glob("*.imported"))


@functools.cache
def resolve(model: str) -> str:
    """`local:ORG/REPOSITORY` for any local model; other names stay as they are."""
    if model != "local":
        return model
    if not _marker(PREFERRED).exists():
        try:
            _files(PREFERRED)
        except EndpointError as error:
            log.warning("%s. Using %s, a much weaker model", error, FALLBACK)
            return f"local:{FALLBACK}"
    return f"local:{PREFERRED}"


def _hub(action: str, repository: str, **options: Any) -> Any:
    import huggingface_hub

    try:
        return getattr(huggingface_hub, action)(repository, **options)
    except huggingface_hub.errors.HFValidationError:
        raise InputError(f"local:{repository} must name a Hugging Face repository, as in local:{FALLBACK}") from None
    except Exception as error:  # the hub's and its HTTP client's errors share no base class
        status = getattr(getattr(error, "response", None), "status_code", None)
        why = f"HTTP {status}" if status else getattr(error, "strerror", None) or type(error).__name__
        raise EndpointError(f"Hugging Face does not give {repository} ({why})") from None


def _files(repository: str) -> list[str]:
    return _hub("list_repo_files", repository)


def _modelfile(repository: str) -> tuple[str, list[str]]:
    """Download the weights. Returns Ollama's recipe for them, and its options."""
    names = _files(repository)
    packed = sorted((name for name in names if name.lower().endswith("q4_k_m.gguf")), key=len)
    patterns = packed[:1] or [name for name in names if re.fullmatch(r"[^/]+\.(safetensors|json|txt|model)", name)]
    log.info("Downloading %s", repository)
    folder = Path(_hub("snapshot_download", repository, allow_patterns=patterns))
    if packed:
        return f'FROM "{folder / packed[0]}"\n', []
    config = folder / "tokenizer_config.json"
    is_chatml = config.exists() and b"<|im_start|>" in config.read_bytes()
    template = f'TEMPLATE """{_CHATML}"""\nPARAMETER stop <|im_end|>\n' if is_chatml else ""
    return f'FROM "{folder}"\n{template}', ["-q", "q4_K_M"]


class LocalModels:
    """The server starts at the first call, so a run that the journal answers never needs it."""

    def __init__(self) -> None:
        self._server: subprocess.Popen[bytes] | None = None
        self._lock = asyncio.Lock()

    @property
    def started(self) -> bool:
        return self._server is not None

    async def serve(self, model: str) -> tuple[str, str]:
        """The DSPy model string and the API base."""
        repository = model.removeprefix("local:")
        name = f"m{digest(repository)}"
        async with self._lock:
            if self._server is None:
                await self._start()
            if not _marker(repository).exists():
                await self._import(repository, name)
        return f"hosted_vllm/{name}", f"http://{self._env['OLLAMA_HOST']}/v1"

    async def _start(self) -> None:
        self._program = toolchain.named_program("VERI_CASCADE_OLLAMA") or str(
            install.conda_prefix("ollama-1", ["ollama" if has_gpu() else "ollama * cpu*"]) / "bin/ollama"
        )
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        (folder := home() / "ollama").mkdir(parents=True, exist_ok=True)
        self._env = {
            "PATH": os.environ.get("PATH", ""),
            "HOME": str(folder),
            "OLLAMA_HOST": f"127.0.0.1:{port}",
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NOPRUNE": "1",  # another command may be importing into the same folder
            "OLLAMA_KEEP_ALIVE": "-1",
            "OLLAMA_CONTEXT_LENGTH": str(CONTEXT_TOKENS),
        }
        # The shell outlives a killed parent just long enough to end the server and the runner that it starts.
        watch = 'trap "kill -KILL 0" TERM; "$0" serve & wait; kill -KILL 0'
        with (folder / "server.log").open("wb") as output:
            self._server = subprocess.Popen(
                ["/bin/sh", "-c", watch, self._program],
                env=self._env,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=functools.partial(die_with_parent, signal.SIGTERM),
            )
        for _ in range(600):
            if self._server.poll() is not None:
                break
            with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
                return
            await asyncio.sleep(0.1)
        raise ToolError(f"Ollama did not start; see {folder / 'server.log'}")

    async def _import(self, repository: str, name: str) -> None:
        recipe, options = _modelfile(repository)
        log.info("Importing %s into Ollama; this is done once, and takes minutes", repository)
        with tempfile.TemporaryDirectory() as scratch:
            if folder := re.match(r'FROM "(.*)(?<!\.gguf)"', recipe):
                # Ollama refuses the links that the hub's cache is made of.
                for file in Path(folder[1]).iterdir():
                    _link_or_copy(file.resolve(), Path(scratch, file.name))
                recipe = recipe.replace(folder[0], "FROM .")
            Path(scratch, "Modelfile").write_text(recipe)
            creating = await asyncio.create_subprocess_exec(
                *(self._program, "create", name, *options),
                cwd=scratch,
                env=self._env,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            )
            said = (await creating.communicate())[0].decode(errors="replace")
        if creating.returncode:
            raise ToolError(f"Ollama cannot import {repository}: {said.rpartition('Error:')[2].strip()[:200]}")
        write_atomically(_marker(repository), repository)

    def stop(self) -> None:
        if self._server and self._server.poll() is None:
            os.killpg(self._server.pid, signal.SIGKILL)
            self._server.wait()


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        target.hardlink_to(source)
    except OSError:
        shutil.copyfile(source, target)
