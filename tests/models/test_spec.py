import pytest

from vault_sync.errors import InputError
from vault_sync.models import llama_server
from vault_sync.models.choice import rank_models
from vault_sync.models.llama_server import Gpu
from vault_sync.models.spec import PRESETS, ModelSpec, parse_model, usage_by_name


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("none", None),
        ("Built-In", PRESETS["built-in"]),
        ("llama:owner/model", ModelSpec("llama:owner/model", "llama", "owner/model")),
        ("owner/model/q8.gguf", ModelSpec("llama:owner/model/q8.gguf", "llama", "owner/model", "q8.gguf")),
        ("http://localhost:8080/v1/", ModelSpec("http://127.0.0.1:8080", "url")),
    ],
)
def test_names(name, expected):
    assert parse_model(name) == expected


def test_a_file_is_remembered_by_its_absolute_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert parse_model("llama:models/x.gguf").name == f"llama:{tmp_path.resolve() / 'models' / 'x.gguf'}"


@pytest.mark.parametrize("name", ["", "multilingal", "llama:", "../../x"])
def test_a_wrong_name_lists_the_right_ones(name):
    with pytest.raises(InputError, match="built-in, english, multilingual"):
        parse_model(name)


@pytest.mark.parametrize("preset", ["qwen3-0.6b", "qwen3-4b"])
def test_qwen_gets_last_token_pooling_and_an_instruction_on_queries_only(preset):
    usage = usage_by_name(PRESETS[preset].file)
    assert (usage.pooling, usage.document_prefix) == ("last", "")
    assert usage.query_prefix.startswith("Instruct: ")
    assert usage.query_prefix.endswith("\nQuery: ")


@pytest.mark.parametrize(
    ("has_llama", "free_mib", "is_english", "expected"),
    [
        (False, 0, False, ["built-in"]),
        (True, 0, True, ["english", "built-in"]),
        (True, 1000, False, ["multilingual", "built-in"]),
        (True, 5000, True, ["qwen3-0.6b", "english", "built-in"]),
        (True, 20_000, True, ["qwen3-4b", "qwen3-0.6b", "english", "built-in"]),
    ],
)
def test_the_choice_of_model(has_llama, free_mib, is_english, expected):
    gpu = Gpu("A GPU", free_mib) if free_mib else None
    assert [choice.model for choice in rank_models(has_llama, gpu, is_english)] == expected


@pytest.mark.parametrize(
    ("devices", "expected"),
    [
        ("  BLAS: MKL (0 MiB, 0 MiB free)", None),
        ("  CUDA0: Small (4000 MiB, 900 MiB free)\n  Vulkan1: Big (R) (9000 MiB, 8000 MiB free)", Gpu("Big (R)", 8000)),
    ],
)
def test_a_gpu_is_told_from_a_maths_library(tmp_path, devices, expected):
    program = tmp_path / "llama-server"
    program.write_text(f"#!/bin/sh\necho 'Available devices:\n{devices}'\n")
    program.chmod(0o755)
    assert llama_server.best_gpu(str(program)) == expected
