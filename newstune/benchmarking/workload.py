"""The benchmark's workload: an untrained encoder, and articles generated from the sample corpus."""

import random
from collections.abc import Sequence
from pathlib import Path

import torch

from newstune.core.document import Document
from newstune.corpus.document_builder import from_sentences
from newstune.models.encoder.config import EncoderConfig

_SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>"]  # at RoBERTa's ids
_MAX_POSITIONS = 514
_HEAD_WIDTH = 64
_SENTENCE_COUNT_RANGE = (8, 40)  # min and max per article; the mean matches NewsDiscourse
_WORDS_PER_SENTENCE = 24


def save_random_encoder(
    output_directory: Path, documents: Sequence[Document], layer_count: int, width: int
) -> EncoderConfig:
    """Save a RoBERTa encoder with random weights, whose vocabulary is the words of `documents`.

    Returns:
        The config of the saved encoder, with its revision pinned.
    """
    import tokenizers
    import transformers

    transformers.logging.disable_progress_bar()
    tokenizer = tokenizers.Tokenizer(tokenizers.models.WordLevel(unk_token="<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    trainer = tokenizers.trainers.WordLevelTrainer(
        special_tokens=_SPECIAL_TOKENS, show_progress=False
    )
    tokenizer.train_from_iterator([document.text for document in documents], trainer)
    boundary_tokens = [(token, _SPECIAL_TOKENS.index(token)) for token in ("<s>", "</s>")]
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        "<s> $A </s>", special_tokens=boundary_tokens
    )
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(
        output_directory
    )

    architecture = transformers.RobertaConfig(
        vocab_size=tokenizer.get_vocab_size(),
        num_hidden_layers=layer_count,
        hidden_size=width,
        num_attention_heads=max(width // _HEAD_WIDTH, 1),
        intermediate_size=4 * width,
        max_position_embeddings=_MAX_POSITIONS,
    )
    torch.manual_seed(0)
    transformers.RobertaModel(architecture, add_pooling_layer=False).save_pretrained(
        output_directory
    )
    return EncoderConfig(name=str(output_directory)).pin_revision()


def generate_articles(sample: Sequence[Document], article_count: int) -> list[Document]:
    """Generate `article_count` articles of realistic length from the sentences of `sample`."""
    sentences = []
    for document in sample:
        for sentence in document.sentences:
            text = document.text[sentence.start : sentence.end]
            sentences.append((text, sentence.content_type, sentence.speech))
    rng = random.Random(0)
    articles = []
    for index in range(article_count):
        body = []
        for text, label, speech in rng.choices(sentences, k=rng.randint(*_SENTENCE_COUNT_RANGE)):
            while len(text.split()) < _WORDS_PER_SENTENCE:
                extra_text, _, _ = rng.choice(sentences)
                text = f"{text} {extra_text}"
            body.append((" ".join(text.split()[:_WORDS_PER_SENTENCE]), label, speech))
        articles.append(from_sentences(f"article {index}", f"Story {index}", body))
    return articles
