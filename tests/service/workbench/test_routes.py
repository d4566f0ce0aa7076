import pytest
from flask import Flask

from soilscape.service import workbench


@pytest.fixture
def client():
    app = Flask(__name__)
    app.url_map.strict_slashes = False
    app.register_blueprint(workbench.routes)
    return app.test_client()


def test_the_page_allows_neither_markup_from_strings_nor_other_sites(client):
    with client.get("/workbench", follow_redirects=True) as response:
        assert response.request.path == "/workbench/"
        policy = response.headers["Content-Security-Policy"]
    sources = {source for rule in policy.split("; ") for source in rule.split()[1:]}
    assert sources == {"'none'", "'self'", "data:", "'script'"}
    assert "trusted-types 'none'" in policy


@pytest.mark.parametrize("name", ["../__init__.py", "%2e%2e/vendor.sh", "map", "absent.js"])
def test_only_the_static_files_are_served(client, name):
    assert client.get(f"/workbench/{name}").status_code == 404
