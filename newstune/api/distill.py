"""The `distill` function, which trains a single-encoder profiler to imitate an ensemble."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from newstune.api.model_uri import Location, resolve_local_path
from newstune.core.document import Document, Sentence
from newstune.core.errors import InputError
from newstune.core.progress import Progress, log_notice
from newstune.corpus.articles.article import build_article_from_document
from newstune.corpus.articles.input_files import read_articles
from newstune.corpus.corpus import Corpus
from newstune.corpus.document_groups import compute_fingerprint
from newstune.corpus.duplicates import DuplicateIndex
from newstune.corpus.loader import CorpusLike, load_corpus
from newstune.models.datasets import Datasets
from newstune.models.nn.training import TrainingMonitor
from newstune.models.profiler.config import ProfilerConfig
from newstune.models.profiler.distillation import build_distillation_examples, build_student_config
from newstune.models.profiler.model import Profiler
from newstune.models.storage import MANIFEST_FILENAME, check_model_output, find_stage_directory
from newstune.pipeline.corpus_checks import check_model_corpus
from newstune.pipeline.stage_loader import load_model_corpus
from newstune.search.storage.filenames import ENSEMBLE_DIRECTORY

UnlabelledArticles = str | Path | Iterable[str | Path | Document]


@dataclass(frozen=True)
class DistillationResult:
    """The result of `distill`. It can be passed wherever a model's path is expected.

    Attributes:
        folder: The directory of the student model.
        teacher: The teacher's scores on the validation split, by metric, in percent.
        student: The student's scores on the validation split, by metric, in percent.
    """

    folder: Path
    teacher: dict[str, float]
    student: dict[str, float]

    def __fspath__(self) -> str:
        return str(self.folder)


def distill(
    model: Location,
    out: Location,
    *,
    unlabelled: UnlabelledArticles = (),
    encoder: str | None = None,
    corpus: CorpusLike | None = None,
    seed: int = 0,
    changes: Mapping[str, object] | None = None,
) -> DistillationResult:
    """Train one profiler, the student, on the predicted probabilities of another, the teacher.

    The student of an ensemble predicts at the cost of a single encoder.

    Args:
        model: The teacher: a model directory, a search directory or a `runs:/ID/ensemble` URI. A
            search directory selects its `ensemble/`, if it has one.
        out: The directory to save the student in.
        unlabelled: Additional training articles: documents, or files and directories as for
            `Predictor.predict_files`. Duplicates and copies of the corpus's documents are skipped.
        encoder: The student's encoder. By default the one with the largest weight in the teacher.
        corpus: The labelled corpus. The student is trained on its training split, and the best
            epoch is selected on its validation split. By default the teacher's corpus.
        seed: The random seed of the training, 0 or more.
        changes: Overrides of the student's config, by dotted key, such as `{"epochs": 10}`.

    Returns:
        The student's directory, and the validation scores of both models.

    Raises:
        InputError: If `out` is the teacher or may not be replaced, `seed` is negative, an article
            cannot be read, or the student has other classes than the teacher or is an ensemble, SVM
            or CRF.
    """
    model_path = resolve_local_path(model)
    if (model_path / ENSEMBLE_DIRECTORY / MANIFEST_FILENAME).is_file():
        model_path /= ENSEMBLE_DIRECTORY
    teacher_directory = find_stage_directory(model_path, "profiler")
    output_directory = Path(out).expanduser()
    if output_directory.exists() and output_directory.samefile(teacher_directory):
        raise InputError(
            f"{output_directory} is the teacher and would be overwritten. Choose another --out."
        )
    check_model_output(output_directory, Profiler.KIND)
    if seed < 0:
        raise InputError(f"seed must be 0 or more, got {seed}")
    teacher = Profiler.load(teacher_directory)
    config = _build_student_config(teacher.config, encoder, changes or {})

    if corpus is None:
        labelled_corpus = load_model_corpus(teacher, teacher_directory)
    else:
        labelled_corpus = load_corpus(corpus, config.labels).with_splits()
    for warning in check_model_corpus(config, labelled_corpus):
        log_notice(warning)
    datasets = Datasets(Profiler, labelled_corpus)
    documents = [*labelled_corpus.split("train"), *_read_new_articles(unlabelled, labelled_corpus)]
    training_examples = build_distillation_examples(teacher, config, documents)
    validation_examples = datasets.get_examples(config, "dev")
    with Progress("Training the student", 1) as progress:

        def report_progress(fraction_done: float, best_score: float | None) -> bool:
            progress.update(fraction_done, f"best {config.metric} {best_score:.1f}")
            return True

        student = Profiler.train(
            config, training_examples, validation_examples, seed, TrainingMonitor(report_progress)
        )
    datasets.record_provenance(student, validation_examples)
    student.update_metadata(distilled=True)
    # The teacher's training documents leak into the student.
    student.training_fingerprints |= teacher.training_fingerprints
    student.save(output_directory)
    teacher_scores = teacher.compute_scores(datasets.get_examples(teacher.config, "dev"))
    return DistillationResult(
        output_directory, teacher_scores, student.compute_scores(validation_examples)
    )


def _build_student_config(
    teacher_config: ProfilerConfig, encoder: str | None, overrides: Mapping[str, object]
) -> ProfilerConfig:
    if encoder is not None:
        overrides = {"encoder.name": encoder, **overrides}
    if "encoder.name" in overrides:
        overrides = {"encoder": {}, **overrides}  # drops the teacher's encoder revision
    config = build_student_config(teacher_config).with_overrides(overrides, "the student")
    if config.classes != teacher_config.classes:
        raise InputError(
            f"The student must have the teacher's `task` and `labels`: expected the classes "
            f"{list(teacher_config.classes)}, got {list(config.classes)}"
        )
    if config.ensemble or config.variant == "svm" or config.variant_spec.decoder != "softmax":
        raise InputError(
            "The student must be one network without a CRF, since it is trained on the teacher's "
            f"probabilities. Got variant={config.variant!r} with {len(config.ensemble)} "
            "ensemble members."
        )
    return config.pin_revisions()


def _read_new_articles(unlabelled: UnlabelledArticles, corpus: Corpus) -> list[Document]:
    """Read the articles, skipping duplicates and copies of `corpus` to prevent test leakage."""
    sources = [unlabelled] if isinstance(unlabelled, str | Path) else list(unlabelled)
    articles = [
        build_article_from_document(source) for source in sources if isinstance(source, Document)
    ]
    for result in read_articles(source for source in sources if not isinstance(source, Document)):
        if isinstance(result, InputError):
            raise result
        articles.append(result)

    corpus_index = DuplicateIndex(corpus.documents)
    seen_fingerprints = set()
    new_documents = []
    for article in articles:
        document = article.document
        fingerprint = compute_fingerprint(document)
        if fingerprint not in seen_fingerprints and not corpus_index.has_duplicate(document):
            seen_fingerprints.add(fingerprint)
            new_documents.append(_remove_labels(document))
    if len(new_documents) < len(articles):
        log_notice(
            f"Left out {len(articles) - len(new_documents)} articles that duplicate another "
            "article or a document of the corpus"
        )
    return new_documents


def _remove_labels(document: Document) -> Document:
    sentences = tuple(Sentence(sentence.start, sentence.end) for sentence in document.sentences)
    return replace(document, sentences=sentences)
