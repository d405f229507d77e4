"""Convert safetensors to GGUF, for Granite 4's plain transformers and for SmolLM2. Other models need their own GGUF."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gguf
import numpy as np

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")

Fetch = Callable[[str], Path]


class _Family(NamedTuple):
    architecture: gguf.MODEL_ARCH
    splitters: list[str]
    """The steps of its pre-tokenizer in tokenizer.json."""
    pre_tokenizer: str
    """llama.cpp's name for those steps."""


_SMOLLM = _Family(gguf.MODEL_ARCH.LLAMA, ["Digits", "ByteLevel"], "smollm")
_GRANITE = _Family(gguf.MODEL_ARCH.GRANITE, ["Split", "ByteLevel"], "dbrx")
_BY_MODEL_TYPE = {"llama": _SMOLLM, "granitemoehybrid": _GRANITE}


def supports(fetch: Fetch) -> bool:
    """Return whether the repository's model is one that can be converted."""
    config = _json(fetch, "config.json")
    family = _BY_MODEL_TYPE.get(config.get("model_type"))
    if not family or config.get("torch_dtype") != "bfloat16" or config.get("rope_scaling"):
        return False
    if config.get("num_local_experts") or "mamba" in config.get("layer_types", ()):
        return False
    splitters = (_json(fetch, "tokenizer.json").get("pre_tokenizer") or {}).get("pretokenizers", [])
    return [splitter["type"] for splitter in splitters] == family.splitters


def to_gguf(fetch: Fetch, target: Path) -> None:
    """Convert the model and write it to `target`, which appears only once it is whole."""
    config = _json(fetch, "config.json")
    family = _BY_MODEL_TYPE[config["model_type"]]
    partial = target.with_suffix(f".{os.getpid()}.part")
    writer = gguf.GGUFWriter(partial, gguf.MODEL_ARCH_NAMES[family.architecture])
    try:
        _describe_network(writer, config)
        _describe_tokenizer(writer, config, _json(fetch, "tokenizer.json"), family)
        if family is _GRANITE:
            _describe_granite(writer, config)
            writer.add_chat_template(fetch("chat_template.jinja").read_text(encoding="utf-8"))
        else:
            writer.add_chat_template(_json(fetch, "tokenizer_config.json").get("chat_template"))
        names = gguf.get_tensor_name_map(family.architecture, config["num_hidden_layers"])
        for name, tensor in _in_llama_layout(_tensors(fetch("model.safetensors")), config):
            gguf_name = names.get_name(name, try_suffixes=(".weight",)) or name
            if tensor.ndim == 1:
                writer.add_tensor(gguf_name, tensor)
            else:  # Eight bits a weight: half the size and nearly twice the speed on a CPU.
                eight_bit = gguf.GGMLQuantizationType.Q8_0
                writer.add_tensor(gguf_name, gguf.quantize(tensor, eight_bit), raw_dtype=eight_bit)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def _json(fetch: Fetch, name: str) -> Any:
    return json.loads(fetch(name).read_bytes())


def _describe_network(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config.get("shared_intermediate_size") or config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config["rope_theta"]))


def _describe_granite(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_attention_scale(config["attention_multiplier"])
    writer.add_embedding_scale(config["embedding_multiplier"])
    writer.add_residual_scale(config["residual_multiplier"])
    writer.add_logit_scale(config["logits_scaling"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_vocab_size(config["vocab_size"])


def _describe_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: Any, family: _Family) -> None:
    added = tokenizer["added_tokens"]
    ids = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(ids, key=ids.get)
    # A control token is left out of the text, so <tool_call> must not be one.
    kinds = {t["content"]: gguf.TokenType.CONTROL if t["special"] else gguf.TokenType.USER_DEFINED for t in added}
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(family.pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, gguf.TokenType.NORMAL) for token in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _in_llama_layout(tensors: Iterator[tuple[str, Any]], config: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in tensors:
        count = heads.get(name.split(".")[-2])
        if count:
            # Transformers keeps each head's rotary halves apart; llama.cpp wants them in pairs.
            yield name, tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        elif "shared_mlp.input_linear" in name:
            gate, up = np.split(tensor, 2)
            yield name.replace("shared_mlp.input_linear", "mlp.gate_proj"), gate
            yield name.replace("shared_mlp.input_linear", "mlp.up_proj"), up
        else:
            yield name.replace("shared_mlp.output_linear", "mlp.down_proj"), tensor


def _tensors(file: Path) -> Iterator[tuple[str, Any]]:
    """A safetensors file is a header's length, that JSON header, then the data. NumPy cannot name bfloat16."""
    content = np.memmap(file, mode="r")
    data_start = 8 + int.from_bytes(content[:8].tobytes(), "little")
    header = json.loads(content[8:data_start].tobytes())
    header.pop("__metadata__", None)
    for name, entry in header.items():
        start, end = entry["data_offsets"]
        upper_halves = content[data_start + start : data_start + end].view("<u2")
        yield name, (upper_halves.astype("<u4") << 16).view("<f4").reshape(entry["shape"])
