"""Browser tests of the HTML page of annotated articles."""

from dataclasses import replace

from html_pages import HTML_PAYLOAD, open_html

from newstune import Document, Mention, Sentence
from newstune.api import article_html


def open_page(page, documents, directory):
    open_html(page, "".join(article_html.render_html(documents)), directory)


def get_marked_texts(page, css_class):
    return page.locator(f"article > div mark.{css_class}").all_text_contents()


def find_headline_chain(page, document):
    mark = page.locator("h2 mark[data-number]").first
    chain = int(mark.get_attribute("data-chains"))
    return mark, [
        document.trigger(mention) for mention in document.mentions if mention.chain == chain
    ]


def test_page_shows_annotations_and_escapes_text(browser_page, sample, tmp_path):
    document = sample.documents[0]
    mention = Mention(((0, 4),), 0)
    payload_document = Document(
        HTML_PAYLOAD, HTML_PAYLOAD, (Sentence(0, len(HTML_PAYLOAD), "NA"),), mentions=(mention,)
    )
    requests = []
    browser_page.on("request", lambda request: requests.append(request.url))
    open_page(browser_page, [document, replace(document, id="copy"), payload_document], tmp_path)
    first, _, last = browser_page.locator("article").all()
    sentences = document.sentences
    assert first.locator(".words").all_text_contents() == [
        document.text[sentence.start : sentence.end] for sentence in sentences
    ]
    assert first.locator(".code b").all_text_contents() == [
        sentence.content_type for sentence in sentences
    ]
    assert (last.locator(".words").text_content(), browser_page.title()) == (
        HTML_PAYLOAD,
        "Annotated articles",
    )
    mark, expected = find_headline_chain(browser_page, document)
    mark.hover()
    assert get_marked_texts(browser_page, "highlighted") == expected
    assert first.locator(".subevents ul li").count() == len(document.subevents)
    assert len(requests) == 1


def test_click_pins_chain_and_buttons_step_through_mentions(browser_page, sample, tmp_path):
    document = sample.documents[0]
    browser_page.set_viewport_size({"width": 340, "height": 600})
    open_page(browser_page, [document, replace(document, id="x" * 200)], tmp_path)
    assert browser_page.evaluate("document.documentElement.scrollWidth") <= 340
    mark, expected = find_headline_chain(browser_page, document)
    mark.click()
    browser_page.locator("p.id").first.hover()
    assert get_marked_texts(browser_page, "highlighted") == expected
    for mention_number, text in enumerate(expected, 1):
        assert get_marked_texts(browser_page, "current") == [text]
        assert (
            browser_page.locator("output").text_content()
            == f"mention {mention_number} of {len(expected)}"
        )
        box = browser_page.locator("mark.current").bounding_box()
        assert 0 <= box["y"] <= browser_page.locator("nav").bounding_box()["y"] - box["height"]
        browser_page.click("#next")
    assert browser_page.locator("output").text_content().startswith("mention 1 ")
    browser_page.click("#unpin")
    assert (
        get_marked_texts(browser_page, "highlighted"),
        browser_page.locator("nav").is_visible(),
    ) == ([], False)


def test_keys_step_through_overlapping_and_discontinuous_mentions(browser_page, tmp_path):
    text = "They put the fire out and ended it."
    mentions = (Mention(((5, 8), (18, 21)), 0), Mention(((5, 8),), 1), Mention(((26, 31),), 0))
    sorted_mentions = tuple(sorted(mentions, key=lambda mention: mention.spans))
    open_page(
        browser_page,
        [Document("d", text, (Sentence(0, len(text)),), mentions=sorted_mentions)],
        tmp_path,
    )
    browser_page.keyboard.press("Tab")
    highlighted = []
    for key in ("Enter", "Space", "ArrowRight", "ArrowLeft", "Escape"):
        browser_page.keyboard.press(key)
        highlighted.append(get_marked_texts(browser_page, "current"))
    assert highlighted == [["put"], ["put", "out"], ["ended"], ["put", "out"], []]
