"""Writing documents in the format of the LDC's KBP packages, with tags, entities and forums."""

from xml.sax.saxutils import escape

from file_tree import write_file_tree

XML_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'

# For each year: the source directory and the annotation directory.
LAYOUTS = {
    "comprehensive": {
        "2015": (
            "LDC2017E02/data/2015/training/source",
            "LDC2017E02/data/2015/training/event_hopper",
        ),
        "2016": ("LDC2017E02/data/2016/eval/eng/nw/source", "LDC2017E02/data/2016/eval/eng/nw/ere"),
        "2017": ("LDC2017E54/data/eng/nw/source", "LDC2017E54/data/eng/nw/ere"),
    },
    "by year": {
        "2015": ("LDC2020T13/data/2015/eval/source", "LDC2020T13/data/2015/eval/hopper"),
        "2016": ("LDC2016E72/data/eng/nw/source", "LDC2016E72/data/eng/nw/ere"),
        "2017": ("LDC2017E54/data/eng/nw/source", "LDC2017E54/data/eng/nw/ere"),
    },
    "gold apart": {
        "2015": (
            "LDC2020T13/data/2015/training/source",
            "LDC2020T13/data/2015/training/event_hopper",
        ),
        "2016": (
            "LDC2019T12/data/2016/eng/nw",
            "LDC2020T18/data/2016/eval/gold_standard/eng/nw/ere",
        ),
        "2017": ("LDC2019T12/data/2017/eng/nw", "LDC2020T18/data/2017/eval/eng/nw/ere"),
    },
}
YEAR_BY_SPLIT = {"train": "2015", "dev": "2016", "test": "2017"}


def format_document_id(index):
    return f"NYT_ENG_20130101.{index:04}"


def render_document(document, name, get_event_type=lambda number: ("life", "die")):
    """Return a document's source and its annotation. A discontinuous mention covers its gap."""
    source, source_starts = _render_source(document, name)
    hoppers = {}
    segments = document.get_mention_segment_indices()
    for index, (mention, segment) in enumerate(zip(document.mentions, segments, strict=True)):
        segment_start, _ = document.segments[segment]
        text_before = escape(document.text[segment_start : mention.start])
        offset = source_starts[segment] + len(text_before)
        trigger = escape(document.text[mention.start : mention.end])
        event_type, subtype = get_event_type(index)
        hoppers.setdefault(mention.chain, []).append(
            f'<event_mention id="em-{index}" type="{event_type}" subtype="{subtype}" '
            f'realis="actual">'
            f'<trigger source="{name}" offset="{offset}" length="{len(trigger)}">'
            f"{trigger}</trigger></event_mention>"
        )
    body = ""
    for chain, mentions in hoppers.items():
        body += f'<hopper id="h-{chain}">{"".join(mentions)}</hopper>'
    return (
        source,
        f'{XML_DECLARATION}<deft_ere doc_id="{name}"><hoppers>{body}</hoppers></deft_ere>',
    )


def _render_source(document, name):
    """Return the source XML, and the offset of each segment in it."""
    source = f'<DOC id="{name}" type="story">\n<DATE_TIME>2013-01-01</DATE_TIME>\n'
    starts = []
    for start, end in document.segments:
        tag = "HEADLINE" if (start, end) == document.headline else "P"
        if tag == "P" and "<TEXT>" not in source:
            source += "<TEXT>\n"
        source += f"<{tag}>\n"
        starts.append(len(source))
        source += f"{escape(document.text[start:end])}\n</{tag}>\n"
    return source + "</TEXT>\n</DOC>\n", starts


def write_packages(documents, root, layout, **options):
    """Write `documents` under `root` in one of `LAYOUTS`, and return `root`.

    Every third source has CRLF line endings, and every second an XML declaration that shifts it.
    """
    for index, document in enumerate(documents):
        year = YEAR_BY_SPLIT[document.split]
        name = format_document_id(index)
        source, annotation = render_document(document, name, **options)
        if index % 2 == 1:
            source = XML_DECLARATION + source
        if index % 3 == 0:
            source = source.replace("\n", "\r\n")
        _write_document(root, LAYOUTS[layout][year], year, name, source, annotation)
    for year, directories in LAYOUTS[layout].items():
        forum_directories = [directory.replace("/nw", "/df") for directory in directories]
        _write_document(
            root, forum_directories, year, f"0a1b2c{year}", "<post>a < b & c", "<deft_ere/>"
        )
    return root


def write_unscored_documents(document, root, layout):
    """Add the other languages of 2016 and 2017, and the pilot set. All are well-formed news."""
    for year in ("2016", "2017"):
        for language in ("spa", "cmn"):
            directories = [
                directory.replace("/eng/", f"/{language}/") for directory in LAYOUTS[layout][year]
            ]
            name = f"{language.upper()}_NW_000001_{year}0101_F0001"
            _write_document(root, directories, year, name, *render_document(document, name))
    pilot = "LDC2020T18/data/2016/pilot"
    for name in ("AFP_ENG_20090101.0001", "XIN_ENG_20090101.0002-kbp"):
        directories = f"{pilot}/source_corpus/nw", f"{pilot}/gold_standard/ere"
        _write_document(root, directories, "2016", name, *render_document(document, name))


def write_rich_ere(document, root, package, name, suffix=".mpdf.xml", source_name=None):
    """Add a document to one of Rich ERE's training packages."""
    source, annotation = render_document(document, name)
    files = {
        f"source/mpdfxml/{source_name or name}{suffix}": source,
        f"ere/mpdfxml/{name}.rich_ere.xml": annotation,
    }
    write_file_tree(root / package / "data", files)


def _write_document(root, directories, year, name, source, annotation):
    suffixes = (".txt", ".event_hoppers.xml") if year == "2015" else (".xml", ".rich_ere.xml")
    for directory, suffix, text in zip(directories, suffixes, (source, annotation), strict=True):
        write_file_tree(root / directory, {f"{name}{suffix}": text})
