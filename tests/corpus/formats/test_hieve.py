"""The HiEve reader."""

import pytest
from file_tree import write_file_tree

from newstune import InputError, load_corpus

HIEVE = """<ArticleInfo><Text>A storm hit. Roofs fell.</Text><Events>
<EventMentionInfo><ID>1</ID><AnchorText>storm</AnchorText><Position>2</Position></EventMentionInfo>
<EventMentionInfo><ID>2</ID><AnchorText>fell</AnchorText><Position>19</Position></EventMentionInfo>
</Events><Relations><Link><SuperEventID>1</SuperEventID><SubEventID>2</SubEventID>
<Type>SuperSub</Type></Link></Relations></ArticleInfo>"""


def test_hieve_reads_sentences_and_subevents(tmp_path):
    (document,) = load_corpus(write_file_tree(tmp_path, {"a.xml": HIEVE})).documents
    assert (len(document.sentences), document.subevents) == (2, ((0, 1),))


def test_hieve_rejects_anchor_text_at_wrong_offset(tmp_path):
    with pytest.raises(InputError, match="offset 18 has ' fel'"):
        load_corpus(write_file_tree(tmp_path, {"a.xml": HIEVE.replace(">19<", ">18<")}))


def test_hieve_rejects_equal_file_names_in_two_directories(tmp_path):
    with pytest.raises(InputError, match="2 documents have the id 'x'"):
        load_corpus(write_file_tree(tmp_path, {"a/x.xml": HIEVE, "b/x.xml": HIEVE}))
