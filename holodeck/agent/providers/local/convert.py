"""Convert the SmolLM2 family's safetensors to GGUF. Other families tokenize differently and need their own GGUF."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import gguf
import numpy as np

FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")

Fetch = Callable[[str], Path]


def supports(fetch: Fetch) -> bool:
    config = _json(fetch, "config.json")
    if (config.get("model_type"), config.get("torch_dtype"), config.get("rope_scaling")) != ("llama", "bfloat16", None):
        return False
    splitters = (_json(fetch, "tokenizer.json").get("pre_tokenizer") or {}).get("pretokenizers", [])
    return [splitter["type"] for splitter in splitters] == ["Digits", "ByteLevel"]


def to_gguf(fetch: Fetch, target: Path) -> None:
    config = _json(fetch, "config.json")
    partial = target.with_suffix(f".{os.getpid()}.part")
    writer = gguf.GGUFWriter(partial, "llama")
    try:
        _describe_network(writer, config)
        _describe_tokenizer(writer, config, _json(fetch, "tokenizer.json"), _json(fetch, "tokenizer_config.json"))
        names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
        heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
        for name, tensor in _tensors(fetch("model.safetensors")):
            if count := heads.get(name.split(".")[-2]):
                # Transformers keeps each head's rotary halves apart; llama.cpp wants them in pairs.
                tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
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
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(float(config["rope_theta"]))


def _describe_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: Any, chat: Any) -> None:
    ids, merges = tokenizer["model"]["vocab"], tokenizer["model"]["merges"]
    tokens = sorted(ids, key=ids.get)
    control = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if t in control else gguf.TokenType.NORMAL for t in tokens])
    writer.add_token_merges([merge if isinstance(merge, str) else " ".join(merge) for merge in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    writer.add_chat_template(chat.get("chat_template"))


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
