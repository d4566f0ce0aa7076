"""Uploads, data sets, and the ways in which an input might try to name a file of the server."""

import hashlib
import http.client
import json
from contextlib import closing

import pytest


def test_an_upload_is_listed_served_as_an_attachment_and_deleted(live):
    content = b"<script>alert(1)</script>"
    response = live.post("/files", params={"name": "../../Böden #1.html"}, data=content)
    upload = response.json()
    assert (response.status_code, response.headers["Location"]) == (201, upload["href"])
    assert (upload["name"], upload["sha256"]) == ("Böden #1.html", hashlib.sha256(content).hexdigest())
    assert live.get("/files?limit=1").json()["files"] == [upload]
    served = live.get(upload["href"])
    assert (served.content, served.headers["Content-Type"]) == (content, "application/octet-stream")
    assert served.headers["Content-Disposition"].startswith("attachment")
    assert served.headers["X-Content-Type-Options"] == "nosniff"
    assert live.delete(upload["href"]).status_code == 204
    assert live.get(upload["href"]).status_code == 404
    assert not (live.data / "files" / upload["id"]).exists()


def test_an_upload_may_be_streamed_or_labelled_as_a_form(live):
    labelled = {"Content-Type": "application/x-www-form-urlencoded"}  # What curl sends by default.
    for response in (
        live.post("/files?name=a.csv", data=iter([b"a=1", b"&b"])),
        live.post("/files?name=a.csv", data=b"a=1&b", headers=labelled),
    ):
        assert live.get(response.json()["href"]).content == b"a=1&b"


@pytest.mark.parametrize(
    "options",
    [
        {"data": b"a"},
        {"params": {"name": ".."}, "data": b"a"},
        {"params": {"name": "a\r\nb"}, "data": b"a"},
        {"params": {"name": "a.csv"}},
        {"params": {"name": "a.csv"}, "files": {"file": b"a"}},
    ],
)
def test_an_upload_needs_a_name_and_its_bytes(live, options):
    assert live.post("/files", **options).status_code == 400


@pytest.mark.parametrize("headers", [{}, {"Expect": "100-continue"}], ids=["plain", "as curl asks"])
def test_an_upload_past_the_limit_is_refused_before_it_is_sent(live, headers):
    with closing(http.client.HTTPConnection("127.0.0.1", live.port, timeout=60)) as connection:
        connection.request("POST", "/files?name=a.tif", headers={"Content-Length": "2000001"} | headers)
        response = connection.getresponse()
        assert response.status == 413
        assert "2,000,000 bytes" in json.load(response)["detail"]
    live.upload("a.tif", bytes(2_000_000))


def test_uploads_outputs_and_data_sets_are_inputs(live):
    def copied(link):
        return live.run("trial", file=link)["copy"]

    upload = live.upload("a.csv", b"own\n")
    for href in (upload["href"].removeprefix(live.url), upload["href"].replace("127.0.0.1", "localhost")):
        output = copied({"href": href})
    assert live.get(copied(output)["href"]).text == "own\n"
    datasets = {dataset["id"]: dataset["files"] for dataset in live.get("/datasets").json()["datasets"]}
    assert "points.csv" in [file["name"] for file in datasets["meuse"]]
    (only,) = datasets["survey"]
    assert live.get(copied(only)["href"]).text == live.get(only["href"]).text == "name\nsurvey/a b.csv\n"


def test_what_an_unfinished_job_needs_cannot_be_deleted(live, gate):
    upload, output = live.upload("a.csv", b"own\n"), live.run("trial")["first"]
    jobs = [live.submit("trial", gate.inputs | {"file": link}) for link in (upload, output)]
    held = [upload["href"], output["href"].partition("/results")[0]]
    assert [live.delete(url).status_code for url in held] == [409, 409]
    gate.open()
    assert [live.wait(job)["status"] for job in jobs] == ["successful"] * 2
    assert [live.delete(url).status_code for url in held] == [204, 200]


def test_no_request_reads_a_file_of_the_server(live):
    private, job = live.folder / "private.csv", live.run("trial")["first"]["href"].rpartition("/")[0]
    inside = [
        *(
            f"/datasets/survey/{name}"
            for name in ("../private.csv", "..%2Fprivate.csv", ".hidden", "inner%2Fdeep.csv")
        ),
        *("/files/..%2F..%2Fprivate.csv", "/files/../../private.csv", f"{job}/..%2Frequest.json"),
        *("/static/..%2Fapp.py", str(private)),
    ]
    for href in [*inside, f"file://{private}", f"/vsicurl/file://{private}", "private.csv", [str(private)]]:
        for name in ("image", "text"):
            response = live.execute("echo", {name: {"href": href}})
            assert (response.status_code, response.json()["input"]) == (400, name), href
    for given in (str(private), {"path": str(private), "name": "a.csv"}, {"value": str(private)}):
        assert live.execute("trial", {"file": given}).status_code == 400
    assert {live.get(href).status_code for href in inside} == {404}
