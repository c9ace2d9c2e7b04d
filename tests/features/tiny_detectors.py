"""Detectors of each published architecture that need no download. They read bytes."""

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors
from transformers import (
    AutoConfig,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    PreTrainedTokenizerFast,
)

_SHAPE = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "initializer_range": 0.5,
}
_DEBERTA = _SHAPE | {
    "relative_attention": True,
    "position_biased_input": False,
    "position_buckets": 16,
    "pooler_hidden_size": 16,
}
_MODERNBERT = _SHAPE | {"cls_token_id": 1, "sep_token_id": 2, "max_position_embeddings": 1024}
_T5 = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
FAMILIES = {
    "lettucedetect": ("modernbert", _MODERNBERT, AutoModelForTokenClassification),
    "FactCG-DeBERTa": ("deberta-v2", _DEBERTA, AutoModelForSequenceClassification),
    "MiniCheck-DeBERTa": ("deberta-v2", _DEBERTA, AutoModelForSequenceClassification),
    "MiniCheck-RoBERTa": (
        "roberta",
        _SHAPE | {"max_position_embeddings": 514},
        AutoModelForSequenceClassification,
    ),
    "MiniCheck-Flan-T5": ("t5", _T5, AutoModelForSeq2SeqLM),
}


def _tokenizer(longest):
    tokens = ["<pad>", "<s>", "</s>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    inner = Tokenizer(models.BPE({token: n for n, token in enumerate(tokens)}, []))
    inner.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    inner.decoder = decoders.ByteLevel()
    inner.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", "<s> $A </s> $B </s>", special_tokens=[("<s>", 1), ("</s>", 2)]
    )
    special = {"pad_token": "<pad>", "bos_token": "<s>", "eos_token": "</s>"}
    return PreTrainedTokenizerFast(tokenizer_object=inner, model_max_length=longest, **special)


def _built(model_type, shape, loader, longest):
    torch.manual_seed(0)
    tokenizer = _tokenizer(longest)
    ids = {"pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 2, "vocab_size": len(tokenizer)}
    return loader.from_config(AutoConfig.for_model(model_type, **shape, **ids)).eval(), tokenizer


def save_tiny_detector(folder, family, **settings):
    """Its weights are random. Returns the network and the tokenizer."""
    model_type, shape, loader = FAMILIES[family]
    longest = 1024 if family == "lettucedetect" else 512
    network, tokenizer = _built(model_type, shape | settings, loader, longest)
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return network, tokenizer


@torch.no_grad()
def save_letter_detector(folder, letters):
    """A token classifier that marks these letters, with log-odds of 4, and clears all others."""
    shape = _SHAPE | {"num_hidden_layers": 0, "max_position_embeddings": 1024}
    network, tokenizer = _built("bert", shape, AutoModelForTokenClassification, 1024)
    marked = torch.tensor([1.0, -1.0] * 8)
    embeddings = network.bert.embeddings
    embeddings.position_embeddings.weight.zero_()
    embeddings.token_type_embeddings.weight.zero_()
    embeddings.word_embeddings.weight[:] = -marked
    embeddings.word_embeddings.weight[tokenizer.convert_tokens_to_ids(list(letters))] = marked
    network.classifier.weight[:] = torch.stack([-marked, marked]) / 8
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
