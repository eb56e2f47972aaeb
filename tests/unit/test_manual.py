"""The manual says what the code does, where that can be checked."""

import re
from pathlib import Path

import pytest
import yaml

from berth.model.settings import Settings

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def keys(values):
    return {key: keys(each) if isinstance(each, dict) else None for key, each in values.items()}


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def test_the_configuration_page_has_every_key_with_its_default():
    page = (ROOT / "docs/configuration.md").read_text()
    shown = yaml.safe_load(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    assert Settings.model_validate(shown) == Settings()
    assert keys(shown) == keys(Settings().model_dump(by_alias=True, warnings=False))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def exists(path, anchor):
        target = page.parent / path if path else page
        return target.exists() and (not anchor or anchor in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text())
    assert [each for each in links if not exists(*each)] == []
