"""The autodoc directives of the Python API reference."""

import inspect
from types import ModuleType

import newstune

# The classes that public functions return, and that no public module exports.
RESULT_CLASS_PATHS = [
    "newstune.search.storage.result.SearchResult",
    "newstune.search.storage.status.Status",
    "newstune.corpus.corpus.Corpus",
    "newstune.api.evaluate.Evaluation",
    "newstune.inspection.comparison.ComparisonResult",
    "newstune.api.distill.DistillationResult",
    "newstune.pipeline.solution.ProblemSolution",
    "newstune.benchmarking.runner.MachineReport",
    "newstune.core.tables.Table",
]

# The public methods and properties, by class. All others are internal.
PUBLIC_MEMBERS = {
    "Corpus": ["split"],
    "Document": ["trigger"],
    "Pipeline": ["train", "predict", "evaluate", "save", "load"],
    "Predictor": ["predict", "predict_files"],
    "SearchResult": ["best", "model", "ensemble", "trials", "study"],
    "Table": ["markdown", "latex"],
}

# The classes whose constructor is public. Other constructors' signatures are hidden.
CONSTRUCTED_CLASSES = {
    "CorpusReader",
    "Document",
    "LinkTerm",
    "Mention",
    "PairFeatures",
    "ProfilerVariant",
    "Sentence",
}


def generate_api_reference() -> str:
    """Return a section for each public module, and one for the result classes."""
    sections = []
    for module in (newstune, newstune.reproduce, newstune.plugins):
        sections.append(f"## {module.__name__}\n")
        for name in module.__all__:
            member = getattr(module, name)
            path = f"{module.__name__}.{name}"
            if inspect.isclass(member):
                sections.append(format_class_directive(path))
            elif not isinstance(member, ModuleType):
                sections.append(format_rst_block(f".. autofunction:: {path}"))

    sections.append(
        "## Result classes\n\nThe functions above return these. Their modules are internal.\n"
    )
    sections.extend(map(format_class_directive, RESULT_CLASS_PATHS))
    return "\n".join(sections)


def format_class_directive(path: str) -> str:
    name = path.rpartition(".")[2]
    signature = "" if name in CONSTRUCTED_CLASSES else "()"
    lines = [f".. autoclass:: {path}{signature}"]
    if name in PUBLIC_MEMBERS:
        lines += [f"   :members: {', '.join(PUBLIC_MEMBERS[name])}", "   :undoc-members:"]
    return format_rst_block("\n".join(lines))


def format_rst_block(directive: str) -> str:
    return f"```{{eval-rst}}\n{directive}\n```\n"
