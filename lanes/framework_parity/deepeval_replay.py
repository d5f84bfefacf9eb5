"""Score replay rows with DeepEval and save its results: deepeval_replay.py RESULTS SCHEMA ROWS...

Runs under the Python that has DeepEval installed.
"""

import json
import sys
from pathlib import Path
from typing import Annotated, Any, Literal, NoReturn

from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import BaseMetric, ExactMatchMetric, JsonCorrectnessMetric
from deepeval.models import DeepEvalBaseLLM
from deepeval.test_case import LLMTestCase
from pydantic import BaseModel, ConfigDict, Field, create_model


class NoModel(DeepEvalBaseLLM):
    """JsonCorrectnessMetric insists on a model. This one proves that it is never asked."""

    def load_model(self) -> None:
        return None

    def get_model_name(self) -> str:
        return "none"

    def generate(self, *args: object, **kwargs: object) -> NoReturn:
        raise RuntimeError("a replay must not call a model")

    async def a_generate(self, *args: object, **kwargs: object) -> NoReturn:
        self.generate()


class Delivered(BaseMetric):
    """DeepEval has no metric for an answer that never came."""

    threshold = 1.0
    __name__ = "Delivered"

    def measure(self, test_case: LLMTestCase, *args: object, **kwargs: object) -> float:
        self.score = float("error" not in test_case.metadata)
        self.success = self.is_successful()
        return self.score

    async def a_measure(self, test_case: LLMTestCase, *args: object, **kwargs: object) -> float:
        return self.measure(test_case)

    def is_successful(self) -> bool:
        return self.score >= self.threshold


def as_model(schema: dict[str, Any]) -> type[BaseModel]:
    """DeepEval takes a Pydantic model, not a JSON Schema. This covers flat objects of required strings."""
    fields: dict[str, Any] = {
        name: (Literal[tuple(rule["enum"])] if "enum" in rule else Annotated[str, Field(pattern=rule["pattern"])], ...)
        for name, rule in schema["properties"].items()
    }
    extra = "allow" if schema.get("additionalProperties", True) else "forbid"
    return create_model(schema["title"], __config__=ConfigDict(strict=True, extra=extra), **fields)


def respelled(text: str) -> str:
    """ExactMatchMetric compares text, so JSON gets one spelling. Anything else goes in as it came."""
    try:
        return json.dumps(json.loads(text), sort_keys=True)
    except ValueError:
        return text


def as_test_case(row: dict[str, Any]) -> LLMTestCase:
    return LLMTestCase(
        name=row["id"],
        input=row["input"],
        actual_output=respelled(row.get("output", "(no answer)")),
        expected_output=json.dumps(row["expected"], sort_keys=True),
        metadata={"error": row["error"]} if "error" in row else {},
    )


def main(target: Path, schema: Path, *sources: Path) -> None:
    rows = [json.loads(line) for source in sources for line in source.read_bytes().splitlines()]
    shape = as_model(json.loads(schema.read_bytes()))
    outcome = evaluate(
        [as_test_case(row) for row in rows],
        [
            Delivered(),
            JsonCorrectnessMetric(shape, model=NoModel(), include_reason=False, async_mode=False),
            ExactMatchMetric(),
        ],
        async_config=AsyncConfig(run_async=False),
        cache_config=CacheConfig(write_cache=False),
        display_config=DisplayConfig(show_indicator=False, print_results=False, inspect_after_run=False),
    )
    results = [
        {"name": result.name, "metrics": [metric.model_dump(mode="json") for metric in result.metrics_data]}
        for result in outcome.test_results
    ]
    target.write_text(json.dumps(results), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
