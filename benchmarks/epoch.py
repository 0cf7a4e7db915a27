"""Epoch time of the paper's full-size model, against the authors' recipe with the same encoder.

    python benchmarks/epoch.py [DOCUMENTS]

The recipe uses one document per step, in fp32: it runs the encoder on the document's sentences,
then torch's own layers and Adam. All rows train on the same evenly spaced training documents.
"""

import sys
import time

import torch
import transformers
from torch import nn

from newstune.corpus.loader import load_corpus
from newstune.models.datasets import encode_examples
from newstune.models.encoder.encoding import get_segment_texts
from newstune.models.nn.training import fit_network
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.model import Profiler
from newstune.models.profiler.network import ProfilerNetwork

CONFIG = ProfilerConfig(variant="document_encoding", epochs=1)


class ReferenceNetwork(nn.Module):
    """The network of sections 5.1 and 6.3 of the paper, in torch's standard layers."""

    def __init__(self, input_size, width):
        super().__init__()
        self.dropout = nn.Dropout(CONFIG.dropout)
        self.words, self.sentences = (
            nn.LSTM(size, width, batch_first=True, bidirectional=True)
            for size in (input_size, 2 * width)
        )
        self.word_scores, self.sentence_scores, self.classify = (
            nn.Sequential(
                nn.Linear(input_factor * width, hidden_factor * width),
                nn.Tanh(),
                nn.Linear(hidden_factor * width, output_size),
            )
            for input_factor, hidden_factor, output_size in [(2, 1, 1), (2, 1, 1), (6, 2, 9)]
        )

    def forward(self, tokens, mask):
        words = self.dropout(self.words(tokens)[0])
        attention_weights = (
            self.word_scores(words).masked_fill(~mask[..., None], -torch.inf).softmax(1)
        )
        states = self.dropout(self.sentences((attention_weights * words).sum(1))[0])
        document_vector = (self.sentence_scores(states).softmax(0) * states).sum(0)
        return self.classify(
            torch.cat([states, states * document_vector, states - document_vector], 1)
        )


def create_reference_trainer():
    """Return a function that trains the reference network for one epoch on its examples."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(CONFIG.encoder.name)
    encoder = transformers.AutoModel.from_pretrained(CONFIG.encoder.name).eval()
    network = ReferenceNetwork(encoder.config.hidden_size, CONFIG.width)
    optimizer = torch.optim.Adam(network.parameters(), CONFIG.learning_rate)

    def train_epoch(examples):
        for example in examples:
            texts = get_segment_texts(example.document)
            batch = tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
            with torch.no_grad():
                tokens = encoder(**batch).last_hidden_state
            logits = network(tokens, batch["attention_mask"].bool())
            optimizer.zero_grad()
            nn.functional.cross_entropy(logits, example.gold(CONFIG)).backward()
            optimizer.step()

    return train_epoch


def create_newstune_trainer(batch_size, all_examples):
    config = CONFIG.with_overrides({"batch_size": batch_size})
    network = ProfilerNetwork(config, [all_examples[0].means.shape[1:]])
    network.fit_statistics(all_examples)
    return lambda examples: fit_network(network, examples, config)


if __name__ == "__main__":
    documents, document_count = load_corpus("newsdiscourse").split("train"), int([*sys.argv, 64][1])
    examples = encode_examples(
        Profiler, CONFIG, documents[:: len(documents) // document_count][:document_count]
    )
    trainers = {"the authors' recipe": create_reference_trainer()}
    trainers |= {
        f"newstune, batches of {size}": create_newstune_trainer(size, examples)
        for size in (1, 8, 32)
    }
    seconds = []
    for name, train_epoch in trainers.items():
        train_epoch(examples[:2])
        start_time = time.perf_counter()
        train_epoch(examples)
        seconds.append((time.perf_counter() - start_time) / document_count)
        print(f"{name}: {seconds[-1]:.3f} s a document, {seconds[0] / seconds[-1]:.1f}x")
