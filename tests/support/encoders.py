"""The tests make a tiny encoder of each family, with random weights and the family's own kind of tokenizer."""

import json
import re
from pathlib import Path

import torch

FAMILIES = ("bert", "roberta", "bart", "electra", "llama")
WINDOW = 64


def save_encoder(family, folder, texts, seed=0, hidden=24, **config):
    import transformers

    tokenizer = _word_pieces(texts) if family in ("bert", "electra", "albert") else _byte_pairs(texts, family)
    tokenizer.save_pretrained(folder)
    sizes = {"vocab_size": len(tokenizer), "max_position_embeddings": WINDOW + 2 * (family == "roberta")}
    if family == "bart":
        for half in ("encoder", "decoder"):
            sizes |= {f"{half}_layers": 2, f"{half}_attention_heads": 2, f"{half}_ffn_dim": 32}
        sizes["d_model"] = hidden
    else:
        sizes |= {"hidden_size": hidden, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 32}
    # As in the real ones: ELECTRA's embeddings are narrower than its layers, and Llama's heads share keys.
    sizes |= {"electra": {"embedding_size": 16}, "llama": {"num_key_value_heads": 1}}.get(family, {})
    torch.manual_seed(seed)
    transformers.AutoModel.from_config(transformers.AutoConfig.for_model(family, **sizes | config)).save_pretrained(
        folder
    )
    return str(folder)


def add_sentence_config(folder, pooling, window=None, prompt=None, include_prompt=True, lowercase=False, after=()):
    """Make a sentence-transformers model of an encoder, in the files that most on the Hub have."""
    flags = {"cls": "cls_token", "lasttoken": "lasttoken"}
    width = json.loads(Path(folder, "config.json").read_text())["hidden_size"]
    steps = {"Transformer": "", "Pooling": "1_Pooling", **{kind: f"2_{kind}" for kind in after}}
    files = {
        "modules.json": [
            {"idx": index, "name": str(index), "path": path, "type": f"sentence_transformers.models.{kind}"}
            for index, (kind, path) in enumerate(steps.items())
        ],
        "1_Pooling/config.json": {
            "word_embedding_dimension": width,
            f"pooling_mode_{flags.get(pooling, f'{pooling}_tokens')}": True,
            "include_prompt": include_prompt,
        },
        "sentence_bert_config.json": {"max_seq_length": window, "do_lower_case": lowercase},
        "config_sentence_transformers.json": {
            "prompts": {"other": "bad ", "task": prompt or "unused "},
            "default_prompt_name": prompt and "task",
        },
    }
    Path(folder, "1_Pooling").mkdir()
    for name, content in files.items():
        Path(folder, name).write_text(json.dumps(content))
    return str(folder)


def _word_pieces(texts):
    from transformers import BertTokenizer

    words = sorted(set(re.findall(r"\w+|[^\w\s]", " ".join(texts).lower())))
    vocabulary = {word: index for index, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words])}
    return BertTokenizer(vocab=vocabulary, model_max_length=WINDOW)


def _byte_pairs(texts, family):
    from transformers import GPT2Tokenizer, RobertaTokenizer

    blank = GPT2Tokenizer() if family == "llama" else RobertaTokenizer()
    trained = blank.train_new_from_iterator(texts, 2000, show_progress=False)
    trained.model_max_length = WINDOW
    return trained
