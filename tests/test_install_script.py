"""`.ci/install.py` gives uv the user's pip configuration."""

import runpy
from pathlib import Path
from types import SimpleNamespace

install = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[1] / ".ci/install.py")))


def test_uv_gets_indexes_of_config_file_and_environment(tmp_path, monkeypatch):
    (tmp_path / "pip.conf").write_text(
        "[global]\nindex-url = file:///overridden\n"
        "[install]\nextra-index-url =\n  file:///first\n  file:///second\n"
    )
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    monkeypatch.setenv("PIP_INDEX_URL", "file:///default")
    monkeypatch.delenv("PIP_EXTRA_INDEX_URL", raising=False)
    config = install.read_pip_config()
    index_config = {key: config[key] for key in ("index-url", "extra-index-url")}
    command = install.build_install_command(index_config)
    assert command[:3] == install.UV_COMMAND
    assert command[-3:] == [
        "--extra-index-url=file:///first",
        "--extra-index-url=file:///second",
        "--default-index=file:///default",
    ]


def test_pip_installs_if_uv_has_no_option_for_configured_key():
    command = install.build_install_command({"index-url": "file:///a", "client-cert": "a.pem"})
    assert command[:4] == [*install.PIP_COMMAND, "install"]
