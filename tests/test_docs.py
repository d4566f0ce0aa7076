import re
from pathlib import Path

from docs.make_reference import PAGE, reference

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/README.md")]


def test_the_reference_is_current(registry):
    assert PAGE.read_text(encoding="utf-8") == reference(registry), "run `make reference`"


def test_links_lead_somewhere():
    links = [
        (page, link) for page in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    ]
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_the_plugin_on_the_page_keeps_the_contract(tmp_path, monkeypatch):
    import soilscape.testing

    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.S)
    (tmp_path / "documented_plugin.py").write_text(next(block for block in blocks if "StoredModel" in block))
    monkeypatch.syspath_prepend(tmp_path)
    registry = soilscape.Registry()
    registry.register(__import__("documented_plugin"))
    assert list(registry.offers["method"]) == ["ridge"]
    for check in soilscape.testing.CHECKS:
        check("ridge", registry)
