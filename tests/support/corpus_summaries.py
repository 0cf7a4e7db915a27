"""Plain values that summarize a corpus or a document, for assertions."""


def get_sentence_labels(document):
    """Return the text, the content type and the speech flag of each sentence."""
    return [
        (document.text[sentence.start : sentence.end], sentence.content_type, sentence.speech)
        for sentence in document.sentences
    ]


def get_sentence_texts(document):
    return [document.text[sentence.start : sentence.end] for sentence in document.sentences]


def get_segment_texts(document):
    """Return the text of the headline, if there is one, and of each sentence."""
    return [document.text[start:end] for start, end in document.segments]


def get_triggers_and_chains(document):
    return [(document.trigger(mention), mention.chain) for mention in document.mentions]


def get_split_sizes(corpus):
    return {name: len(corpus.split(name)) for name in corpus.splits}
