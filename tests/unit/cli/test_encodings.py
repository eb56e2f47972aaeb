"""Every encoding in which a list or a manifest is read, down to the last letter."""

import codecs
import json

import pytest

from berth.cli.manifests import load
from berth.replay import tables

# Guessing by statistics takes short texts like these for other code pages.
WESTERN = ["é", "Müller", "año", "€5", "œuvre", "Åse Ørn", "naïve“x”", "plain"]
OTHERS = ["研究", "Łódź", "команда", "🔬"]
MARKS = {
    "utf-8": codecs.BOM_UTF8,
    "utf-16-le": codecs.BOM_UTF16_LE,
    "utf-16-be": codecs.BOM_UTF16_BE,
    "utf-32-le": codecs.BOM_UTF32_LE,
    "utf-32-be": codecs.BOM_UTF32_BE,
}


def cell(data):
    [row] = tables.read("f.csv", data, ["name"], [])
    return row.text("name")


def note(data):
    return [each.value["note"] for each in load.read(data, "f.yaml")]


def manifest(word):
    return f"apiVersion: v1\r\nkind: Pod\r\nnote: {word}\r\n"


@pytest.mark.parametrize("word", WESTERN + OTHERS)
def test_a_list_in_unicode(word):
    text = f"name\n{word}\n"
    marked = (MARKS[each] + text.encode(each) for each in ("utf-8", "utf-16-le", "utf-16-be"))
    assert {cell(text.encode()), *map(cell, marked)} == {word}


@pytest.mark.parametrize("word", WESTERN)
def test_a_list_in_windows_1252(word):
    assert cell(f"name\r\n{word}\r\n\x1a".encode("cp1252")) == word


def test_a_byte_that_windows_1252_lacks_does_not_spoil_its_neighbours():
    assert cell(b"name\ncaf\xe9\x81\n").startswith("café")


def test_a_list_cannot_declare_its_own_encoding():
    assert cell('<?xml version="1.0" encoding="koi8-r"?>\nname\né\n'.encode("cp1252")) == "é"


@pytest.mark.parametrize("data", [b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE])
def test_an_empty_list_has_no_header(data):
    with pytest.raises(tables.TableError, match="has no column named name"):
        cell(data)


@pytest.mark.parametrize("encoding", MARKS)
def test_a_manifest_with_a_mark_and_two_that_were_joined(encoding):
    for word in WESTERN + OTHERS:
        data = MARKS[encoding] + f"---\n{manifest(word)}".encode(encoding)
        assert (note(data), note(data * 2)) == ([word], [word] * 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_manifest_without_a_mark(encoding):
    for word in WESTERN + OTHERS:
        as_json = json.dumps({"apiVersion": "v1", "kind": "Pod", "note": word}, ensure_ascii=False)
        for text in (manifest(word), f"#{word}\n{manifest(word)}\x1a", as_json):
            assert note(text.encode(encoding)) == [word]


def test_a_manifest_in_windows_1252_loses_only_its_accents():
    assert note(f"# é\n{manifest('café')}".encode("cp1252")) == ["caf\ufffd"]
    assert note(b"") == []
