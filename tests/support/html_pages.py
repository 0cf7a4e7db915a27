"""Helpers for browser tests of generated HTML pages."""

HTML_PAYLOAD = "<img src=x onerror=\"document.title='run'\"> & </script>"
"""Text that changes the page's title if it is not escaped."""


def open_html(browser_page, html, directory):
    """Write `html` to a file in `directory`, and open that file in `browser_page`."""
    path = directory / "page.html"
    path.write_text(html)
    browser_page.goto(path.as_uri())
