# The public names. Type checkers read this file, and so does plugins.py at run time.

from .corpus.document_builder import from_sentences as from_sentences
from .corpus.formats.reader import CorpusFile as CorpusFile
from .corpus.formats.reader import CorpusReader as CorpusReader
from .ilp.problem import Problem as Problem
from .ilp.terms import LinkTerm as LinkTerm
from .models.events.config import PairConfig as PairConfig
from .models.events.mentions import Mentions as Mentions
from .models.events.pair_features import PairFeatures as PairFeatures
from .models.profiler.config import ProfilerConfig as ProfilerConfig
from .models.profiler.examples import Example as Example
from .models.profiler.sentence_encoders import SentenceEncoder as SentenceEncoder
from .models.profiler.variants import ProfilerVariant as ProfilerVariant
