"""The time of `predict` with a profiler, against an unbatched fp32 loop over the same model.

    python benchmarks/prediction.py MODEL [ARTICLES]

The two alternate over three disjoint sets of articles, so neither sees an article twice.
"""

import sys
import tempfile
import time
from pathlib import Path

import newstune
from newstune.models.encoder.frozen import Encoder
from newstune.models.nn.device import use_reference_kernels
from newstune.models.profiler.examples import Example
from newstune.models.profiler.model import Profiler


def predict_unbatched(profiler, documents, encoder):
    for document in documents:
        encoding = encoder.encode(document).to_compact(profiler.config.compact_spec)
        (profile,) = profiler.predict([Example(document, encoding)])
        yield profiler.label_document(document, profile)


def time_predictions(documents):
    start_time = time.perf_counter()
    labels = [sentence.content_type for document in documents for sentence in document.sentences]
    return time.perf_counter() - start_time, labels


if __name__ == "__main__":
    article_count, documents = (
        int([*sys.argv, 64][2]),
        newstune.load_corpus("newsdiscourse").split("train"),
    )
    predictor, profiler = newstune.load(sys.argv[1]), Profiler.load(Path(sys.argv[1]))
    with use_reference_kernels():
        encoder = Encoder(profiler.config.encoder)
    predictor.predict("Loads the encoder.")
    time_predictions(predict_unbatched(profiler, documents[-1:], encoder))
    for round_index in range(3):
        articles = documents[round_index::3][:article_count]
        with tempfile.TemporaryDirectory() as directory:
            newstune.write_documents(articles, path := Path(directory, "articles.jsonl"))
            predict_seconds, labels = time_predictions(predictor.predict_files([path]))
        baseline_seconds, expected = time_predictions(
            predict_unbatched(profiler, articles, encoder)
        )
        agreement = sum(map(str.__eq__, labels, expected, strict=True)) / len(expected)
        print(
            f"seconds an article: {predict_seconds / article_count:.3f}, "
            f"plain {baseline_seconds / article_count:.3f}; "
            f"{baseline_seconds / predict_seconds:.2f}x, {agreement:.1%} same labels"
        )
