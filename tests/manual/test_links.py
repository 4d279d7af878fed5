import re

import pytest
from helpers import ROOT
from manual.pages import PAGES, page_name, prose


def links(page):
    """The file and the anchor of each link within the repository."""
    return re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", prose(page))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page).lower(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=page_name)
def test_links_lead_somewhere(page):
    for file, anchor in links(page):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            assert anchor in anchors(target)


def test_the_readme_lists_every_page():
    readme, *others = PAGES
    assert set(others) <= {ROOT / file for file, _ in links(readme)}
