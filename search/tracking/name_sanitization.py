"""Conversion of arbitrary metric and param names to names that MLflow accepts.

MLflow restricts a name's characters and length. Each forbidden character becomes an underscore:
`f1_a/b` becomes `f1_a_b`. If the result collides with another name of the same run, or is too long,
a hash of the original is appended: `f1_a_b-3f0c9a1e`.
"""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

_MAX_BYTES = 250  # MLflow's limit is in characters, but its file store uses names as file names
_HASH_DIGITS = 8
# MLflow treats a name as a path, so it rejects a single dot and some names with consecutive dots.
_FORBIDDEN_PATTERN = re.compile(r"[^\w.-]|\.(?=\.)|\A\.?\Z")


def sanitize_names(names: Iterable[str]) -> dict[str, str]:
    """Map each of a run's names to a distinct valid MLflow name, regardless of their order."""
    collision_groups: dict[str, list[str]] = defaultdict(list)
    for name in sorted(set(names)):
        collision_groups[_fold_case_and_accents(_replace_forbidden(name))].append(name)
    sanitized_names = {}
    used_names = set(collision_groups)
    for group in collision_groups.values():
        for name in group:
            if _needs_hash(name, group):
                sanitized_names[name] = _append_hash(name, used_names)
                used_names.add(_fold_case_and_accents(sanitized_names[name]))
            else:
                sanitized_names[name] = _replace_forbidden(name)
    return sanitized_names


def _replace_forbidden(name: str) -> str:
    return _FORBIDDEN_PATTERN.sub("_", name)


def _fold_case_and_accents(name: str) -> str:
    """Remove case and accents, which MySQL and some file systems do not distinguish."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _needs_hash(name: str, colliding_names: list[str]) -> bool:
    """Among colliding names, one needs no hash if it is the only one that is already valid."""
    if len(_replace_forbidden(name).encode()) > _MAX_BYTES:
        return True
    if len(colliding_names) == 1:
        return False
    valid_names = [other for other in colliding_names if _replace_forbidden(other) == other]
    return valid_names != [name]


def _append_hash(name: str, used_names: set[str]) -> str:
    max_prefix_bytes = _MAX_BYTES - len("-") - _HASH_DIGITS
    prefix = _replace_forbidden(name).encode()[:max_prefix_bytes].decode(errors="ignore")
    digest = hashlib.sha256(name.encode(errors="surrogatepass"))
    while True:
        hashed_name = f"{prefix}-{digest.hexdigest()[:_HASH_DIGITS]}"
        if _fold_case_and_accents(hashed_name) not in used_names:
            return hashed_name
        digest.update(b"again")
