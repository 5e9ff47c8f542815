"""A `transformers` VLM, with decoding constrained to the response schema."""

from collections.abc import Sequence
from typing import Any

import torch
from llguidance import LLMatcher
from llguidance.hf import from_tokenizer
from transformers import AutoModelForImageTextToText, AutoProcessor, LogitsProcessor

from engine.models.pretrained import DEVICE, load_pretrained
from engine.models.query import Query
from engine.models.vlm import MAX_TOKENS, TEMPERATURES, parse_reply, retry_until_parsed

SINGLE_LINE_JSON_OPTIONS: Any = {"whitespace_flexible": False, "item_separator": ", ", "key_separator": ": "}


class LocalVlm:
    def __init__(self, name: str) -> None:
        device_options = {"device_map": "auto", "dtype": "auto"} if DEVICE == "cuda" else {}
        self._model = load_pretrained(AutoModelForImageTextToText, name, **device_options)
        # Splitting upscales a small image into 17 tiles, which add no information.
        self._processor = AutoProcessor.from_pretrained(
            name, trust_remote_code=False, do_image_splitting=False
        )
        self._processor.tokenizer.padding_side = "left"
        vocabulary_size = self._model.config.get_text_config().vocab_size
        self._vocabulary = from_tokenizer(self._processor.tokenizer, n_vocab=vocabulary_size)

    def answer_queries(self, queries: Sequence[Query]) -> list[dict[str, Any]]:
        replies = self._generate_replies(queries, TEMPERATURES[0])
        return [
            parse_reply(query, reply) or self._retry_query(query)
            for query, reply in zip(queries, replies, strict=True)
        ]

    def _retry_query(self, query: Query) -> dict[str, Any]:
        return retry_until_parsed(
            query, lambda temperature: self._generate_replies([query], temperature)[0], TEMPERATURES[1:]
        )

    @torch.inference_mode()
    def _generate_replies(self, queries: Sequence[Query], temperature: float) -> list[str]:
        inputs = self._processor.apply_chat_template(
            [[{"role": "user", "content": _build_content(query)}] for query in queries],
            add_generation_prompt=True,
            tokenize=True,
            return_dict=True,
            return_tensors="pt",
            processor_kwargs={"padding": True},
        ).to(self._model.device, self._model.dtype)
        torch.manual_seed(0)
        tokens = self._model.generate(
            **inputs,
            max_new_tokens=MAX_TOKENS,
            eos_token_id=self._vocabulary.eos_token,
            logits_processor=[_SchemaLogitsProcessor([self._create_matcher(query) for query in queries])],
            **({"do_sample": True, "temperature": temperature} if temperature else {"do_sample": False}),
        )
        return self._processor.batch_decode(
            tokens[:, inputs["input_ids"].shape[1] :], skip_special_tokens=True
        )

    def _create_matcher(self, query: Query) -> LLMatcher:
        assert query.response_schema
        grammar = LLMatcher.grammar_from_json_schema(
            query.response_schema.model_json_schema(), SINGLE_LINE_JSON_OPTIONS
        )
        return LLMatcher(self._vocabulary, grammar)


def _build_content(query: Query) -> list[dict[str, Any]]:
    image_parts = [{"type": "image", "image": image} for image in query.decode_images()]
    return [*image_parts, {"type": "text", "text": query.prompt}]


class _SchemaLogitsProcessor(LogitsProcessor):
    def __init__(self, matchers: list[LLMatcher]) -> None:
        self._matchers = matchers
        self._has_started = False

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        for row, matcher in enumerate(self._matchers):
            if self._has_started and not matcher.is_stopped():
                matcher.consume_token(int(input_ids[row, -1]))
            allowed = torch.frombuffer(bytearray(matcher.compute_logit_bias()), dtype=torch.uint8)
            scores[row, allowed[: scores.shape[1]].to(scores.device) == 0] = -torch.inf
        self._has_started = True
        return scores
