import sys

import pytest

from wattdb.cli import main


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs `wattdb` in this process, beside the files given. Returns what it printed."""

    def run(arguments, **files):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        monkeypatch.setattr(sys, "argv", ["wattdb", *arguments.split()])
        with pytest.raises(SystemExit) as end:
            main()
        printed = capsys.readouterr()
        assert bool(end.value.code) == bool(printed.err)
        return printed.out or printed.err

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("wattdb.cli.hide_data_frames", lambda: None)
    return run
