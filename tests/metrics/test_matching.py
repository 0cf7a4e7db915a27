from newstune import Mention
from newstune.metrics.matching import match_mentions, remove_singletons


def make_mention(chain, event_type=None, end=4):
    return Mention(((0, end),), chain, event_type)


def test_match_mentions_requires_identical_spans():
    assert match_mentions([make_mention(7)], [make_mention(0, end=5)]) == ([None], [7])


def test_match_mentions_matches_each_gold_mention_once():
    assert match_mentions([make_mention(7)], [make_mention(0), make_mention(1)]) == ([7, None], [])


def test_match_mentions_prefers_equal_type_on_same_span():
    key = [make_mention(1, "Attack"), make_mention(0, "Life_Die")]
    response = [make_mention(5, "life.die"), make_mention(6, "Injure")]
    assert match_mentions(key, response, "span") == ([0, 1], [])
    assert match_mentions(key, response, "type") == ([0, None], [1])


def test_remove_singletons_keeps_chain_of_two_mentions():
    assert remove_singletons([make_mention(0), make_mention(1), make_mention(0)]) == [
        make_mention(0),
        make_mention(0),
    ]
