"""The CAT XML reader: ECB+, ECB+/CEO and NewsReader."""

import pytest
from corpus_summaries import get_segment_texts, get_triggers_and_chains
from file_tree import write_file_tree

from newstune import InputError, load_corpus

CAT = """<Document>
<token t_id="1" sentence="0">http</token><token t_id="2" sentence="1">Fire</token>
<token t_id="3" sentence="2">Crews</token><token t_id="4" sentence="2">put</token>
<token t_id="5" sentence="2">blaze</token><token t_id="6" sentence="2">out</token>
<token t_id="7" sentence="2">.</token>
<Markables>
<ACTION_GOLD m_id="1"><token_anchor t_id="2"/></ACTION_GOLD>
<ACTION_GOLD m_id="2"><token_anchor t_id="5"/></ACTION_GOLD>
<ACTION_SILVER m_id="3"><token_anchor t_id="5"/></ACTION_SILVER>
<ACTION_GOLD m_id="4"><token_anchor t_id="4"/><token_anchor t_id="6"/></ACTION_GOLD>
<ACTION_SILVER m_id="5"><token_anchor t_id="3"/></ACTION_SILVER>
<ACTION_GOLD m_id="6"/>
</Markables><Relations>
<CROSS_DOC_COREF><source m_id="1"/><source m_id="2"/><target m_id="6"/></CROSS_DOC_COREF>
<CROSS_DOC_COREF><source m_id="3"/><target m_id="5"/></CROSS_DOC_COREF>
<INTRA_DOC_COREF><source m_id="4"/></INTRA_DOC_COREF>
</Relations></Document>"""
NEWSREADER = """<Document>
<token t_id="1" sentence="0">Mill</token><token t_id="2" sentence="0">burns</token>
<token t_id="3" sentence="1">Fire</token><token t_id="4" sentence="1">spread</token>
<Markables>
<ENTITY_MENTION m_id="1"><token_anchor t_id="1"/></ENTITY_MENTION>
<EVENT_MENTION m_id="2"><token_anchor t_id="2"/></EVENT_MENTION>
<EVENT_MENTION m_id="3"><token_anchor t_id="3"/></EVENT_MENTION>
<EVENT_MENTION m_id="4"><token_anchor t_id="4"/></EVENT_MENTION>
<EVENT m_id="5"/><ENTITY m_id="6"/>
</Markables><Relations>
<REFERS_TO><source m_id="2"/><target m_id="5"/></REFERS_TO>
<REFERS_TO><source m_id="1"/><target m_id="6"/></REFERS_TO>
<REFERS_TO><source m_id="3"/><target m_id="5"/></REFERS_TO>
<TLINK><source m_id="3"/><target m_id="4"/></TLINK>
</Relations></Document>"""


ENTITY_EXPANSION_XML = (
    '<!DOCTYPE d [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;&a;">]><Document>&b;</Document>'
)


def test_cat_reads_each_coreferent_span_once(tmp_path):
    (document,) = load_corpus(write_file_tree(tmp_path, {"37_1ecbplus.xml.xml": CAT})).documents
    actual_mentions = get_triggers_and_chains(document)
    assert actual_mentions == [("Fire", 0), ("put out", 1), ("blaze", 0)]
    assert (document.text, document.headline) == ("Fire\nCrews put blaze out.", (0, 4))
    assert (document.id, document.split, document.group) == ("37_1ecbplus", "test", "37")


def test_newsreader_cat_reads_events_and_counts_other_layers(tmp_path):
    corpus = load_corpus(write_file_tree(tmp_path, {"a.xml": NEWSREADER}))
    (document,) = corpus
    actual_mentions = get_triggers_and_chains(document)
    assert actual_mentions == [("burns", 0), ("Fire", 0), ("spread", 1)]
    relations, markables = corpus.notes
    assert "(TLINK 1)" in relations
    assert "(ENTITY_MENTION 1)" in markables


def test_ecb_plus_sentence_list_restricts_sentences(tmp_path):
    sentence_list = "Topic,File,Sentence Number\r\n37,1ecbplus,2\r\n"
    name = "ECBplus_coreference_sentences.csv"
    write_file_tree(
        tmp_path, {"37/37_1ecbplus.xml": CAT, "37/37_2ecb.xml": CAT, name: sentence_list}
    )
    full_corpus = load_corpus(tmp_path)
    assert [len(document.mentions) for document in full_corpus] == [3, 3]
    assert name in full_corpus.notes[0]
    (document,) = load_corpus(tmp_path / name)
    assert get_segment_texts(document) == ["Crews put blaze out."]
    assert list(map(document.trigger, document.mentions)) == ["put out", "blaze"]


def test_cat_reads_pairwise_links_and_directory_split(tmp_path):
    pairwise_xml = NEWSREADER.replace("TLINK", "INTRA_DOC_COREF").replace("Relations", "relations")
    (document,) = load_corpus(write_file_tree(tmp_path, {"test/1_1ecb.xml": pairwise_xml}))
    assert ([mention.chain for mention in document.mentions], document.split) == ([0, 0, 0], "test")


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (CAT[:200], "a.xml: not well-formed XML.*line"),
        (CAT.replace('anchor t_id="6"', 'anchor t_id="66"'), "token 66"),
        (ENTITY_EXPANSION_XML, "entities"),
    ],
)
def test_malformed_cat_error_names_location(tmp_path, content, expected_message):
    with pytest.raises(InputError, match=expected_message):
        load_corpus(write_file_tree(tmp_path, {"a.xml": content}))
