"""The configuration file: what is wrong in it stops start-up, and is named."""

import re

import pytest

from berth.errors import SetupError
from berth.model.settings import Settings
from berth.service.config import load

SAMPLE = "scoring:\n  strategy: pack\n  weights:\n    resources: 2.5\nvolumes:\n  bindTimeout: 5m\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **overrides):
        file = tmp_path / "berth.yaml"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load(file, **overrides)

    return read


@pytest.mark.parametrize(
    "content",
    [
        SAMPLE,
        SAMPLE.replace("\n", "\r\n"),
        SAMPLE.encode("utf-8-sig"),
        SAMPLE.encode("utf-16"),
        f"---\n{SAMPLE}---\n",
    ],
    ids=["plain", "crlf", "bom", "utf-16", "markers"],
)
def test_a_file_is_read_however_it_was_saved(read, content):
    settings = read(content)
    assert settings.scoring.strategy == "pack"
    assert (settings.scoring.weights.resources, settings.scoring.weights.taints) == (2.5, 3)
    assert settings.volumes.bind_timeout == 300


@pytest.mark.parametrize("content", ["", "# nothing\n", "scoring:\n", "scoring:\n  weights:\n"])
def test_what_is_commented_out_has_its_default(read, content):
    assert read(content) == Settings()


def test_a_flag_wins_only_if_it_is_given(read):
    assert read("schedulerNames: [a]", schedulerNames=["b"]).scheduler_names == ("b",)
    assert read("schedulerNames: [a]", schedulerNames=[]).scheduler_names == ("a",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("colour:", "colour: unknown key"),
        ("1: 2", "1: unknown key"),
        (
            "scoring: {weights: {taint: 1}}",
            "scoring.weights.taint: unknown key (did you mean taints?)",
        ),
        ("log_level: info", "log_level: unknown key (did you mean logLevel?)"),
        ("scoring: pack", "scoring: should be a mapping"),
        ("scoring: {strategy: binpack}", "scoring.strategy: should be 'spread' or 'pack'"),
        ("scoring: {weights: {taints: -1}}", "scoring.weights.taints: should be greater than"),
        ("scoring: {weights: {taints: .nan}}", "scoring.weights.taints: should be"),
        ("scoring: {weights: {taints: yes}}", "scoring.weights.taints: should be a valid number"),
        ("volumes: {bindTimeout: 600}", "volumes.bindTimeout: is not a duration such as 90s"),
        ("volumes: {bindTimeout: 0s}", "volumes.bindTimeout: should be greater than 0"),
        ("schedulerNames: berth", "schedulerNames: should be a list"),
        ("schedulerNames: []", "schedulerNames: should not be empty"),
        ("nodeSelector: {pool: gpu}", "nodeSelector: is not a label selector"),
        ("a: 1\nb: 2", "a: unknown key; b: unknown key"),
        ("logLevel: info\nlogLevel: debug", "line 2: logLevel is given twice"),
        ("scoring:\n\tstrategy: pack", "line 2: found character '\\t'"),
        ("logLevel: info\nscoring:\xa0{}\n", "(line 2 has a no-break space)"),
        ("scoring: {weights: {taints: '3'}}", "should be a valid number (found the text '3')"),
        ("- scoring", "must hold one mapping"),
        ("logLevel: info\n---\nlogLevel: debug", "must hold one mapping"),
        (b"# caf\xe9\n", "is not YAML in UTF-8"),
    ],
)
def test_a_fault_is_named(read, content, message):
    with pytest.raises(SetupError, match=re.escape(message)):
        read(content)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SetupError, match=r"cannot read .*absent\.yaml: No such file"):
        load(tmp_path / "absent.yaml")
