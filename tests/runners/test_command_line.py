from tabtranselu.runners.command_line import parsers
from tabtranselu.runners.environment import conf_file


def test_the_help_names_the_default_models(monkeypatch):
    monkeypatch.setenv("COLUMNS", "500")
    names = ", ".join(conf_file("compare")["models"])
    assert f"those of {names} that" in parsers()[1]["compare"].format_help()
