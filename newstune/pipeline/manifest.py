"""The manifest, `model.json`, of a saved pipeline. Each stage has its own subdirectory."""

from pathlib import Path
from typing import Annotated, Self

from newstune.core.config import OMIT_EMPTY, Config
from newstune.core.errors import InputError
from newstune.core.registry import require_plugins
from newstune.ilp.weights import Weights
from newstune.models.storage import CHECKSUM_KEY, MANIFEST_FILENAME, read_manifest
from newstune.pipeline.postprocessing import PostprocessingConfig
from newstune.pipeline.recipe import RequiredPlugins
from newstune.pipeline.scoring_config import ScoringConfig
from newstune.storage.paths import CorpusName


class PipelineManifest(Config):
    """The content of a pipeline's `model.json`.

    Attributes:
        plugins: The plugins that the link terms require.
        weights: The ILP weights.
        corpus: The name or path of the training corpus.
        corpus_hash: The hash of that corpus.
        decisions: The postprocessing config.
        scoring: The scoring config that the search used.
        stage_checksums: The checksum of each stage's weights. Older pipelines have none.
    """

    plugins: RequiredPlugins = {}
    weights: Weights
    corpus: Annotated[CorpusName | None, OMIT_EMPTY] = None
    corpus_hash: Annotated[str | None, OMIT_EMPTY] = None
    decisions: PostprocessingConfig = PostprocessingConfig()
    scoring: ScoringConfig = ScoringConfig()
    stage_checksums: Annotated[dict[str, str], OMIT_EMPTY] = {}

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """Read the manifest in `directory`, and check that its plugins are installed."""
        content = read_manifest(directory, "pipeline")
        require_plugins(content.get("plugins"), ["link_terms"], directory)
        return cls.parse_known_fields(content, directory, base_directory=directory)

    def check_stages(self, directory: Path) -> None:
        """Raise `InputError` if a stage in `directory` is not the one that was saved with it."""
        for stage, expected in self.stage_checksums.items():
            actual = read_manifest(directory / stage).get(CHECKSUM_KEY)
            if actual != expected:
                raise InputError(
                    f"{directory}: the model is damaged: {stage}/ has the checksum {actual}, but "
                    f"{MANIFEST_FILENAME} expects {expected}. Copy the whole pipeline again. To "
                    "use another model as a stage, give it to `search weights`."
                )
