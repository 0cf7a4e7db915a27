# The public names. Type checkers read this file, and so does __init__.py at run time.

from . import plugins as plugins
from . import reproduce as reproduce
from .api.compare import compare as compare
from .api.distill import distill as distill
from .api.evaluate import evaluate as evaluate
from .api.predict import Predictor as Predictor
from .api.predict import load as load
from .api.resolve import resolve as resolve
from .api.score import score as score
from .api.search import search_all as search_all
from .api.search import search_pairs as search_pairs
from .api.search import search_profiler as search_profiler
from .api.search import search_triggers as search_triggers
from .api.search import search_weights as search_weights
from .api.status import open_search as open_search
from .api.status import status as status
from .api.train import train as train
from .benchmarking.runner import benchmark as benchmark
from .core.document import Document as Document
from .core.document import Mention as Mention
from .core.document import Sentence as Sentence
from .core.errors import InputError as InputError
from .corpus.loader import load_corpus as load_corpus
from .corpus.writers import write_documents as write_documents
from .pipeline.config import PipelineConfig as PipelineConfig
from .pipeline.pipeline import Pipeline as Pipeline
