"""The baseline of Choubey et al. (2020): a linear SVM on word counts, tf-idf and doc2vec."""

import re
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
import torch
from gensim.models.doc2vec import Doc2Vec, TaggedDocument
from gensim.models.doc2vec_inner import train_document_dm
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC
from torch import Tensor

from newstune.core.array_types import Ints
from newstune.models.encoder.encoding import get_segment_texts
from newstune.models.nn.training import MASKED_LOGIT, UNLABELLED, Scores, TrainingMonitor
from newstune.models.profiler.classifier import ProfilerOutput, SentenceClassifier
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.examples import Example

# doc2vec hyperparameters.
_VECTOR_SIZE = 100
_MIN_COUNT = 5
_EPOCHS = 50
_MIN_ALPHA = 0.01

_WORD_PATTERN = re.compile(r"\w+")


def _tokenize_segments(examples: Sequence[Example]) -> list[list[str]]:
    """Return the words of each segment."""
    sentences = []
    for example in examples:
        for text in get_segment_texts(example.document):
            sentences.append(_WORD_PATTERN.findall(text.lower()))
    return sentences


def count_words(examples: Sequence[Example]) -> dict[str, int]:
    """Return the vocabulary, with each word's frequency."""
    counts: Counter[str] = Counter()
    for words in _tokenize_segments(examples):
        counts.update(words)
    return dict(counts.most_common())


class FeatureSVM(SentenceClassifier):
    """An SVM trained with scikit-learn and gensim, and stored as tensors to avoid pickle."""

    weight: Tensor
    bias: Tensor
    idf: Tensor
    word_vectors: Tensor
    output_vectors: Tensor

    def __init__(self, config: ProfilerConfig, vocabulary: dict[str, int]) -> None:
        super().__init__()
        self.config = config
        self._vectorizer = CountVectorizer(analyzer=list, vocabulary=list(vocabulary))
        self._doc2vec = Doc2Vec(
            vector_size=_VECTOR_SIZE,
            min_count=min(_MIN_COUNT, max(vocabulary.values())),
            min_alpha=_MIN_ALPHA,
            workers=1,
            seed=torch.initial_seed() % 2**32,
        )
        self._doc2vec.build_vocab_from_freq(vocabulary)
        class_count = len(config.classes)
        feature_count = 2 * len(vocabulary) + _VECTOR_SIZE
        self.register_buffer("weight", torch.zeros(class_count, feature_count))
        self.register_buffer("bias", torch.full((class_count,), MASKED_LOGIT))
        self.register_buffer("idf", torch.zeros(len(vocabulary)))
        self.register_buffer("word_vectors", torch.tensor(self._doc2vec.wv.vectors))
        self.register_buffer("output_vectors", torch.tensor(self._doc2vec.syn1neg))

    def fit(
        self,
        train_examples: Sequence[Example],
        monitor: TrainingMonitor,
        validate: Callable[[], Scores],
    ) -> None:
        gold = torch.cat([example.gold(self.config) for example in train_examples]).numpy()
        sentences = _tokenize_segments(train_examples)
        self._fit_paragraph_vectors(sentences)
        tf_idf = TfidfTransformer().fit(self._vectorizer.transform(sentences))
        self.idf.copy_(torch.tensor(tf_idf.idf_))
        is_labelled = gold != UNLABELLED
        self._fit_svm(self._compute_features(sentences)[is_labelled], gold[is_labelled])
        monitor.history.append(validate())

    def _fit_paragraph_vectors(self, sentences: list[list[str]]) -> None:
        model = self._doc2vec
        model.dv.vectors = np.zeros((len(sentences), _VECTOR_SIZE), np.float32)
        model.dv.index_to_key = list(range(len(sentences)))
        tagged = [TaggedDocument(words, [index]) for index, words in enumerate(sentences)]
        model.train(tagged, total_examples=len(tagged), epochs=_EPOCHS)
        self.word_vectors.copy_(torch.tensor(model.wv.vectors))
        self.output_vectors.copy_(torch.tensor(model.syn1neg))

    def _fit_svm(self, features: sparse.csr_matrix, gold: Ints) -> None:
        """Fit the SVM. Absent classes keep the bias `MASKED_LOGIT` and are never predicted."""
        present_classes = np.unique(gold)
        if len(present_classes) == 1:  # LinearSVC requires at least two classes
            self.bias[present_classes] = 0
            return
        svm = LinearSVC(C=self.config.svm_c, dual=True, random_state=self._doc2vec.seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # C = 10 reaches max_iter
            svm.fit(features, gold)
        weight = torch.tensor(svm.coef_).float()
        bias = torch.tensor(svm.intercept_).float()
        if len(present_classes) == 2:  # a binary SVM has one margin, positive for the second class
            weight = torch.cat([-weight, weight])
            bias = torch.cat([-bias, bias])
        self.weight[present_classes] = weight
        self.bias[present_classes] = bias

    def _compute_features(self, sentences: list[list[str]]) -> sparse.csr_matrix:
        """Return [sentence, feature]: word counts, tf-idf, then the paragraph vector."""
        counts = self._vectorizer.transform(sentences)
        tf_idf = normalize(counts.multiply(self.idf.cpu().numpy()).tocsr())
        self._doc2vec.wv.vectors = self.word_vectors.cpu().numpy()
        self._doc2vec.syn1neg = self.output_vectors.cpu().numpy()
        vectors = np.concatenate([self._infer_paragraph_vector(words) for words in sentences])
        return sparse.hstack([counts, tf_idf, sparse.csr_matrix(vectors)], "csr")

    def _infer_paragraph_vector(self, words: list[str]) -> NDArray[np.float32]:
        # gensim's `infer_vector` is seeded with Python's salted `hash`, so it is not reproducible.
        model = self._doc2vec
        model.random.seed(zlib.crc32(" ".join(words).encode()))
        vector = np.zeros((1, _VECTOR_SIZE), np.float32)
        lock_factors = np.ones(1, np.float32)
        for alpha in np.linspace(model.alpha, _MIN_ALPHA, _EPOCHS).tolist():
            train_document_dm(
                model,
                words,
                [0],
                alpha,
                doctag_vectors=vector,
                doctags_lockf=lock_factors,
                learn_words=False,
                learn_hidden=False,
            )
        return vector

    def predict(self, batch: Sequence[Example]) -> ProfilerOutput:
        """Return the softmax of the margins as probabilities. They are not calibrated."""
        features = self._compute_features(_tokenize_segments(batch))
        products = torch.tensor(features @ self.weight.cpu().numpy().T)
        margins = products.float() + self.bias.cpu()
        probabilities = margins.softmax(1)
        return ProfilerOutput(probabilities, speech=None, states=probabilities)
