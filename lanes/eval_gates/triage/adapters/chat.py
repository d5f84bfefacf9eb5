"""The one Python module that talks to a model: a client for an OpenAI-compatible chat endpoint."""

import http.client
import json
import os
import urllib.request
from dataclasses import dataclass, field
from typing import Self


class TransportError(Exception):
    """No answer came, as against a wrong one."""


@dataclass(frozen=True)
class Chat:
    endpoint: str
    model: str = "default"
    key: str = field(default="", repr=False)
    timeout: float = 600

    @classmethod
    def from_environment(cls) -> Self:
        endpoint = os.environ.get("EVAL_LIVE_ENDPOINT", "")
        if endpoint.endswith(".gguf"):  # the lane serves this model file itself
            endpoint = f"http://127.0.0.1:{os.environ['LANE_PORT_server']}/v1"  # noqa: SIM112
        if not endpoint.startswith(("http://", "https://")):
            raise SystemExit("EVAL_LIVE_ENDPOINT must be a .gguf file or a base URL, such as http://127.0.0.1:8080/v1")
        return cls(endpoint, os.environ.get("EVAL_LIVE_MODEL", cls.model), os.environ.get("EVAL_LIVE_API_KEY", ""))

    def ask(self, messages: list[dict[str, str]], schema: dict[str, object]) -> str:
        body = {
            "model": self.model,
            "messages": messages,
            "temperature": 0,
            "max_tokens": 128,
            # Not json_object: llama-server holds an answer to json_schema only.
            "response_format": {
                "type": "json_schema",
                "json_schema": {"name": "answer", "strict": True, "schema": schema},
            },
        }
        url = f"{self.endpoint.rstrip('/')}/chat/completions"
        request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        if self.key:
            request.add_unredirected_header("Authorization", f"Bearer {self.key}")
        try:
            with urllib.request.urlopen(request, timeout=self.timeout) as response:
                reply = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise TransportError(f"{type(error).__name__}: {error}") from error
        try:
            choice = json.loads(reply)["choices"][0]
            texts = choice["message"].get("content"), choice["message"].get("refusal")
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise TransportError("the reply is not a chat completion") from error
        # A refusal is an answer that arrived, whether it comes with words or as a filtered reply without any.
        if any(isinstance(text, str) for text in texts) or choice.get("finish_reason") == "content_filter":
            return next((text for text in texts if text and isinstance(text, str)), "")
        raise TransportError("the reply has no text")
