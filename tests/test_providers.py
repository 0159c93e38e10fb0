"""Each provider's own wire format, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from helpers import RIGHT, TASKS, fence

import veri_cascade as vc

TEXT = fence(RIGHT)
CHAT = {
    "choices": [
        {"message": {"role": "assistant", "content": TEXT, "reasoning_content": "hm"}, "finish_reason": "stop"}
    ],
    "usage": {"prompt_tokens": 30, "completion_tokens": 12, "total_tokens": 42},
}
ANSWERS = {
    "/chat/completions": CHAT,
    "/messages": {
        "role": "assistant",
        "content": [{"type": "thinking", "thinking": "hm", "signature": "s"}, {"type": "text", "text": TEXT}],
        "stop_reason": "end_turn",
        "usage": {
            "input_tokens": 20,
            "cache_read_input_tokens": 10,
            "cache_creation_input_tokens": 0,
            "output_tokens": 12,
        },
    },
    ":generateContent": {
        "candidates": [{"content": {"role": "model", "parts": [{"text": TEXT}]}, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": 30,
            "candidatesTokenCount": 5,
            "thoughtsTokenCount": 7,
            "totalTokenCount": 42,
        },
    },
}


@pytest.fixture
def provider():
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.path, json.loads(self.rfile.read(int(self.headers["Content-Length"])))))
            raw = json.dumps(next(body for end, body in ANSWERS.items() if self.path.endswith(end))).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(raw)))
            self.end_headers()
            self.wfile.write(raw)

    server = HTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    yield f"http://127.0.0.1:{server.server_port}", requests
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("model", "priced"),
    [
        ("openai/gpt-4o-mini", True),
        ("openai/o4-mini", True),
        ("anthropic/claude-sonnet-4-5", True),
        ("gemini/gemini-2.5-flash", True),
        ("hosted_vllm/some/model", False),
        ("ollama_chat/model", False),
    ],
)
def test_a_model_string_is_all_that_it_takes(provider, monkeypatch, model, priced):
    for name in ("OPENAI", "ANTHROPIC", "GEMINI"):
        monkeypatch.setenv(f"{name}_API_KEY", "test-key-000")
    url, requests = provider
    result = vc.generate(TASKS / "and_gate", model=model, api_base=url, seed=1, retries=0)
    assert (result.code, result.usage.tokens, result.usage.estimated, len(requests)) == (RIGHT, 42, False, 1)
    assert bool(result.usage.cost_usd) == priced
    assert ("temperature" in json.dumps(requests[0][1])) == ("o4" not in model)


def test_a_missing_key_is_named(provider, cli):
    url, requests = provider
    ran = cli("generate", TASKS / "and_gate", "--model", "anthropic/claude-sonnet-4-5", "--api-base", url)
    assert (ran.status, requests) == (3, []) and "ANTHROPIC_API_KEY" in ran.error
