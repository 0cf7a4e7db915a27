"""The `newstune reproduce` commands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

import newstune
from newstune.api.signatures import expand_options
from newstune.cli.parameters import (
    REPRODUCE_HELP,
    OverridesFlag,
    SettingsFileArgument,
    build_flag_annotation,
    print_tables,
)
from newstune.core.config import RawContent, parse_overrides
from newstune.search.settings.weight_search import WeightSearchConfig

app = App(name="reproduce", help=REPRODUCE_HELP)

OutputDirectoryFlag = Annotated[
    Path | None, Parameter(help="The output directory. By default a directory under runs/.")
]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class TrainingFlags:
    """The flags shared by the `reproduce` commands that train models.

    Attributes:
        corpus: A corpus name, or the path of a directory, zip archive or file.
        encoder: A transformers encoder, by name or directory.
        cpus: CPU cores for each training run. By default 1.
        gpus: GPUs for each training run; 0.25 puts four runs on one GPU. By default 1 if there are
            any.
    """

    corpus: str | None = None
    out: OutputDirectoryFlag = None
    encoder: str | None = None
    cpus: int | None = None
    gpus: float | None = None
    changes: OverridesFlag = None

    def collect_overrides(self) -> RawContent:
        return {"cpus": self.cpus, "gpus": self.gpus, **parse_overrides(self.changes)}


_DEFAULT_TRAINING_FLAGS = TrainingFlags()


@app.command
def profiler(
    *,
    training: TrainingFlags = _DEFAULT_TRAINING_FLAGS,
    seeds: int = 10,
    variant: list[str] | None = None,
) -> None:
    """Reproduce tables 2 to 6 of Choubey et al.: every profiler variant.

    At full size this needs a GPU. The default corpus is NewsDiscourse.

    Args:
        seeds: The number of seeds for each variant.
        variant: Train only this variant. May be repeated. By default all of the paper's variants.
    """
    tables = newstune.reproduce.profiler(
        corpus=training.corpus,
        out=training.out,
        seeds=seeds,
        variants=variant,
        encoder=training.encoder,
        changes=training.collect_overrides(),
    )
    print_tables(tables)


@app.command
@expand_options(WeightSearchConfig, build_flag_annotation)
def coreference(
    config: SettingsFileArgument = None,
    /,
    *,
    out: OutputDirectoryFlag = None,
    changes: OverridesFlag = None,
    mentions: str = "predicted",
    tune_on: str | None = None,
    **options: Any,
) -> None:
    """Reproduce table 10 of Choubey et al.: greedy linking, the ILP, and its three ablations.

    Args:
        mentions: The mentions to resolve: `gold`, `predicted`, or a TBF file.
        tune_on: The splits to select the weights on. By default dev, unless a config is given.
    """
    tables = newstune.reproduce.coreference(
        config,
        out=out,
        changes=parse_overrides(changes),
        mentions=mentions,
        tune_on=tune_on,
        **options,
    )
    print_tables(tables)


@app.command
def analysis(
    *,
    corpus: str = "ecb-ceo",
    split: str | None = None,
    model: str | None = None,
    mentions: Literal["gold", "predicted"] = "gold",
) -> None:
    """Reproduce tables 7 to 9 of Choubey et al.: the distribution of chains over content types.

    Args:
        corpus: Any corpus with coreference chains.
        split: Count only this split. By default the whole corpus is counted.
        model: A profiler or pipeline that predicts the content types. By default they come from the
            corpus, or else from a default profiler.
        mentions: Count the gold mentions and chains, or those that the pipeline predicts.
    """
    tables = newstune.reproduce.analysis(corpus=corpus, split=split, model=model, mentions=mentions)
    print_tables(tables)


@app.command
def subevents(*, training: TrainingFlags = _DEFAULT_TRAINING_FLAGS) -> None:
    """Reproduce tables 2 and 3 of Araki et al., with a feature ablation.

    It needs the `linguistic` extra. The default corpus is HiEve.
    """
    tables = newstune.reproduce.subevents(
        corpus=training.corpus,
        out=training.out,
        encoder=training.encoder,
        changes=training.collect_overrides(),
    )
    print_tables(tables)
