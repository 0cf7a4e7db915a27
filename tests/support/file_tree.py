"""Writing and reading directory trees."""


def write_file_tree(directory, files):
    """Write `files`, a mapping of relative paths to text or bytes, and return `directory`."""
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return directory


def read_file_tree(directory):
    """Return the bytes of each file under `directory`, by relative path."""
    files = [path for path in directory.rglob("*") if path.is_file()]
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in files}
