import sys

from effortframe import progress


def test_bar_shows_on_a_terminal_only(monkeypatch, capsys):
    monkeypatch.setattr(progress, "PATIENCE", -1)
    assert list(progress.track(range(3), 3, "Backtesting")) == [0, 1, 2]
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("TTY_INTERACTIVE", "1")
    assert list(progress.track(range(3), 3, "Backtesting")) == [0, 1, 2]
    assert "Backtesting" in capsys.readouterr().err
