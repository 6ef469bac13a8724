"""The built-in back end, on ONNX Runtime."""

import os
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from vault_sync.errors import ModelError, describe
from vault_sync.models.backend import Vectors
from vault_sync.models.spec import Usage


class OnnxBackend:
    # The int8 model scales each batch by its own range, so in a batch a text's vector would depend on its neighbours.
    batch_size = 1

    def __init__(self, model: Path, tokenizer: Path) -> None:
        # Official builds report to their maker unless this is set before they load.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        self.usage = Usage(max_tokens=256)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.intra_op_num_threads = min(4, os.cpu_count() or 1)
        options.add_session_config_entry("session.force_spinning_stop", "1")
        try:
            self._tokenizer = Tokenizer.from_file(tokenizer).compile()
            self._session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
        except Exception as error:  # Neither library has a base class for its errors.
            raise ModelError(
                f"Cannot load the built-in model ({describe(error)}). Delete {tokenizer.parents[2]} to fetch it again."
            ) from None

    def count_tokens(self, text: str, timeout: float) -> int:
        return len(self._ids(text))

    def embed(self, texts: list[str], timeout: float) -> Vectors:
        return np.stack([self._embed(text) for text in texts])

    def is_alive(self) -> bool:
        return True

    def close(self) -> None:
        """The memory goes with the last reference, which a running query may still hold."""

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, padding=None, truncation=None).ids)

    def _embed(self, text: str) -> Vectors:
        ids = np.array([self._ids(text)], dtype=np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        try:
            vector: Vectors = self._session.run(None, inputs)[0][0].mean(axis=0)
        except Exception as error:
            raise ModelError(f"The built-in model failed ({describe(error)}).") from None
        return vector
