import pytest
from typer.testing import CliRunner

from berth.cli.main import app
from tests.unit.replay.command import JOBS, NODES


@pytest.fixture
def replay(tmp_path, monkeypatch):
    """Runs the command in a folder with the given files, each passed as the option of its stem."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, **files):
        for name, text in ({"nodes": NODES, "jobs": JOBS} | files).items():
            if text is not None:
                (tmp_path / name).write_text(text, encoding="utf-8")
                arguments += (f"--{name}", name)
        return CliRunner().invoke(app, ["replay", *arguments])

    return run
