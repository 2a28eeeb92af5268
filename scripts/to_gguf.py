"""Write a SmolLM2 chat model as a GGUF file, for llama.cpp's server: `to_gguf.py MODEL FILE`.

The weights are rounded to eight bits. Other models come as GGUF files from their publishers, or go
through llama.cpp's own converter.
"""

import argparse
import json
from pathlib import Path

import gguf

from coherence.backends.models import load_unshared

_BITS = gguf.GGMLQuantizationType.Q8_0


def write_gguf(name: str, file: Path) -> None:
    """Convert a model of SmolLM2's family, which has Llama's layers and GPT-2's kind of tokens."""
    pretrained = load_unshared(name, "AutoModelForCausalLM", "bfloat16")
    config, tokenizer = pretrained.model.config, pretrained.tokenizer
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_name(Path(name).name)
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    pieces = tokenizer.convert_ids_to_tokens(range(config.vocab_size))
    special = {key for key, token in tokenizer.added_tokens_decoder.items() if token.special}
    kinds = gguf.TokenType.NORMAL, gguf.TokenType.CONTROL
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(pieces)
    writer.add_token_types([kinds[key in special] for key in range(len(pieces))])
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for key, weight in pretrained.model.named_parameters():
        values, renamed = weight.detach().float(), names.get_name(key, (".weight",))
        assert renamed is not None
        if key.endswith(("q_proj.weight", "k_proj.weight")):
            # llama.cpp rotates neighbouring entries of a head, and transformers its two halves.
            halves = values.unflatten(0, (-1, 2, config.head_dim // 2))
            values = halves.transpose(1, 2).flatten(0, 2)
        if values.ndim == 1:
            writer.add_tensor(renamed, values.numpy())
        else:
            writer.add_tensor(renamed, gguf.quantize(values.numpy(), _BITS), raw_dtype=_BITS)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="such as HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("file", type=Path)
    arguments = parser.parse_args()
    write_gguf(arguments.model, arguments.file)
