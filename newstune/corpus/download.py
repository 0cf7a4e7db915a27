"""Download of the public corpora from pinned commits, with a checksum for each file."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from urllib.parse import quote

from newstune.core.environment import bypass_proxy_on_loopback
from newstune.core.errors import InputError, format_suggestion
from newstune.core.file_io import get_cache_directory
from newstune.core.progress import Progress

REPOSITORY_PATHS = {
    "newsdiscourse": "prafulla77/Discourse_Profiling/2005fe337d782bc98061bea6e66c11e7b7861915/data",
    "ecb-ceo": "RoxaneSegers/CEO-Ontology/831da98164a29d15437a0567bd248e1aa43e0c42"
    "/ECB:CEO_EvaluationCorpus",
    # This repository also contains a licensed corpus, so its archive is never downloaded.
    "hieve": "CogComp/Subevent_EventSeg/b5d5a7c2eb7e3445290100719fa93f5b2f484571/hievents_v2",
    "casie": "Ebiquity/CASIE/2c8beef56d48e8de6599891c6a5e0e5f0d82e20c/data/annotation",
}
_MAX_RETRIES = 6
_TIMEOUT_SECONDS = 60
_THREAD_COUNT = 8
_TRANSIENT_STATUSES = (408, 429, 500, 502, 503, 504)


def read_checksums(name: str) -> dict[str, str]:
    """Return the expected SHA-256 hash of each file of the corpus `name`, keyed by path."""
    lines = Path(__file__).with_name(f"{name}.sha256").read_text(encoding="utf-8").splitlines()
    return {file: digest for digest, file in map(str.split, lines)}


def fetch_corpus(name: str) -> Path:
    """Return the cache directory of a public corpus, and download the corpus if it is missing.

    An interrupted download resumes. `$NEWSTUNE_MIRROR` overrides the GitHub base URL.

    Raises:
        InputError: If `name` is not a public corpus, or the download fails.
    """
    from filelock import FileLock  # deferred: most corpus loads download nothing

    if name not in REPOSITORY_PATHS:
        raise InputError(
            f"{name!r} is not a corpus to download: {format_suggestion(name, REPOSITORY_PATHS)}"
        )
    directory = get_cache_directory() / "corpora" / name
    directory.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(directory.with_suffix(".lock")):
        if not directory.exists():
            partial_directory = directory.with_suffix(".partial")
            _download_corpus(name, partial_directory)
            partial_directory.rename(directory)
    return directory


def _download_corpus(name: str, directory: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("ERROR")
    bypass_proxy_on_loopback()
    base_url = os.environ.get("NEWSTUNE_MIRROR", "https://raw.githubusercontent.com").rstrip("/")
    checksums = read_checksums(name)
    fetcher = pooch.create(
        directory, f"{base_url}/{quote(REPOSITORY_PATHS[name])}/", registry=checksums
    )
    for file in checksums:
        (directory / file).parent.mkdir(parents=True, exist_ok=True)
    fetch_file = partial(fetcher.fetch, downloader=_download_file)
    progress = Progress(f"Downloading {name}", len(checksums))
    try:
        with progress, ThreadPoolExecutor(_THREAD_COUNT) as pool:
            for _ in pool.map(fetch_file, checksums):
                progress.advance()
    except (OSError, ValueError) as error:
        raise InputError(
            f"{name} could not be downloaded: {error}\nTry again, or put its files in "
            f"$NEWSTUNE_DATA/{name}. They are on GitHub, at {REPOSITORY_PATHS[name]}"
        ) from None


def _download_file(url: str, path: str, fetcher: object) -> None:
    """Download one file for pooch, whose built-in retries ignore the `Retry-After` header."""
    import requests
    from requests.adapters import HTTPAdapter
    from urllib3 import Retry

    retry = Retry(
        _MAX_RETRIES, connect=1, other=1, backoff_factor=1, status_forcelist=_TRANSIENT_STATUSES
    )
    with requests.Session() as session:
        for scheme in ("http://", "https://"):
            session.mount(scheme, HTTPAdapter(max_retries=retry))
        response = session.get(url, timeout=_TIMEOUT_SECONDS)
    response.raise_for_status()
    Path(path).write_bytes(response.content)
