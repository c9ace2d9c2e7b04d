"""Small random models, which need no download."""

import string

import torch
from tokenizers import Tokenizer, decoders, models
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

VOCABULARY = ["<unk>", "<end>", *string.printable]
CONTEXT = 128
_SHAPE = {
    "vocab_size": len(VOCABULARY),
    "hidden_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": CONTEXT,
    # Large enough that predictions depend clearly on the text before.
    "initializer_range": 0.2,
    "bos_token_id": None,
    "eos_token_id": 1,
    "pad_token_id": 0,
}
_GROUPED = {"num_key_value_heads": 2, "intermediate_size": 128, "head_dim": 16}
FAMILIES = {
    "llama": _GROUPED,
    "qwen2": _GROUPED,
    "qwen3": _GROUPED,
    "gpt2": {},
    "gemma2": _GROUPED | {"sliding_window": 8, "final_logit_softcapping": 3.0},
    "granite": _GROUPED | {"logits_scaling": 4.0},
}

_STATE_SPACE = {
    "mamba_d_ssm": 64,
    "mamba_n_heads": 4,
    "mamba_d_head": 16,
    "mamba_d_state": 8,
    "mamba_chunk_size": 16,
}
# Each of these is built in a way that some fast path does not expect.
ODD_FAMILIES = {
    "falcon_h1": _GROUPED | _STATE_SPACE | {"lm_head_multiplier": 0.25},
    "llama4_text": _GROUPED | {"intermediate_size_mlp": 128, "num_local_experts": 2},
    "mamba": {"state_size": 8, "time_step_rank": 32},
    "gemma3_text": _GROUPED | {"sliding_window": 8},
    "lfm2": _GROUPED | {"layer_types": ["conv", "full_attention"]},
    "bloom": {},
}


def tiny_network(family="llama", **more):
    torch.manual_seed(0)
    own = (FAMILIES | ODD_FAMILIES).get(family, {})
    config = AutoConfig.for_model(family, **_SHAPE, **own, **more)
    return AutoModelForCausalLM.from_config(config).eval()


def save_tiny_model(folder, network=None, chat_template=None):
    """One token a character."""
    vocabulary = {token: number for number, token in enumerate(VOCABULARY)}
    tokenizer = Tokenizer(models.BPE(vocabulary, [], unk_token="<unk>"))
    tokenizer.decoder = decoders.Fuse()
    wrapped = PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<end>")
    wrapped.chat_template = chat_template
    wrapped.save_pretrained(folder)
    (network or tiny_network()).save_pretrained(folder)
    return folder


@torch.inference_mode()
def direct_statistics(network, prompt, reply):
    """[reply tokens, 3], the plain way: one pass and all of its logits."""
    logits = network(torch.tensor([prompt + reply], device=network.device)).logits
    logprobs = logits[0, len(prompt) - 1 : -1].float().log_softmax(-1).cpu()
    entropy = torch.distributions.Categorical(logits=logprobs).entropy()
    return torch.stack([logprobs[range(len(reply)), reply], entropy, logprobs.amax(-1)], dim=1)
