"""Loads `transformers` models, on a GPU if one is available."""

from typing import Any

import torch
from huggingface_hub.errors import GatedRepoError

from engine.errors import DatagenError

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def load_pretrained(model_class: Any, name: str, **options: Any) -> Any:
    try:
        model, report = model_class.from_pretrained(
            name,
            output_loading_info=True,
            trust_remote_code=False,
            **{"device_map": DEVICE, "dtype": torch.float32} | options,
        )
    except OSError as error:
        if isinstance(error.__cause__, GatedRepoError):
            raise DatagenError(
                "its weights are gated. Ask for access on its Hugging Face page, then run: hf auth login"
            ) from None
        raise
    # `transformers` initializes missing weights randomly, which would make the check's results random.
    if report["missing_keys"]:
        raise DatagenError(f"it is not a complete {type(model).__name__}: weights are missing")
    return model
