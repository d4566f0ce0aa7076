"""Core: inputs, modes of execution, and the forms of results."""

import base64
import email
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from soilscape.service.instance import Service
from soilscape.service.settings import Settings
from soilscape.service.web.app import create_app

BOX = {"bbox": [5.0, 50.0, 6.0, 51.0], "crs": "http://www.opengis.net/def/crs/OGC/1.3/CRS84"}
VALUE, REFERENCE = {"transmissionMode": "value"}, {"transmissionMode": "reference"}


@pytest.fixture
def image(meuse):
    return (meuse / "soil.tif").read_bytes()


def parts(response):
    message = email.message_from_bytes(
        f"Content-Type: {response.headers['Content-Type']}\n\n".encode() + response.content
    )
    assert message.get_content_type() == "multipart/related"
    return {part["Content-ID"]: part for part in message.get_payload()}


def test_a_quick_process_answers_at_once_with_every_kind_of_value(live, conforms, image):
    inline = {"value": base64.b64encode(image).decode(), "encoding": "base64"}
    inputs = {
        "text": "<b> ö\r\n",
        "numbers": [1, 2.5],
        "bbox": BOX,
        "object": {"value": {"a": [1]}},
        "image": inline,
    }
    response = live.execute("echo", inputs)
    results = conforms(response.json(), "results")
    assert response.status_code == 200
    assert [results[name] for name in ("text", "numbers", "bbox")] == [inputs["text"], [1, 2.5], BOX]
    assert results["object"] == {"value": {"a": [1]}, "mediaType": "application/json"}
    assert live.get(results["image"]["href"]).content == image
    assert response.headers["Link"].endswith(">; rel=monitor")
    assert live.get(response.links["monitor"]["url"]).json()["status"] == "successful"


@pytest.mark.parametrize(
    ("process", "prefer", "status", "applied"),
    [
        ("echo", "respond-async", 201, "respond-async"),
        ("echo", "wait=10, Respond-Async; a=b", 201, "respond-async"),
        ("echo", "respond-sync", 200, None),
        ("echo", "wait=10", 200, None),
        ("trial", None, 201, None),
        ("trial", "respond-sync", 201, None),
    ],
)
def test_the_mode_follows_the_process_and_the_preference(live, conforms, process, prefer, status, applied):
    response = live.execute(process, headers={"Prefer": prefer})
    assert (response.status_code, response.headers.get("Preference-Applied")) == (status, applied)
    if status == 201:
        job = conforms(response.json(), "statusInfo")
        assert response.headers["Location"] == f"{live.url}/jobs/{job['jobID']}"


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_raw_results(live, image, mode):
    def raw(**outputs):
        inputs = {"text": "soil", "image": base64.b64encode(image).decode()}
        if mode == "sync":
            return live.execute("echo", inputs, response="raw", outputs=outputs)
        live.wait(job := live.submit("echo", inputs, response="raw", outputs=outputs))
        return live.get(f"{job}/results")

    one = raw(image={"format": {"mediaType": "image/tiff"}})
    assert (one.content, one.headers["Content-Type"]) == (image, "image/tiff; application=geotiff")

    every = parts(raw())
    assert list(every) == ["<text>", "<image>", "<provenance>"]
    assert every["<text>"].get_payload() == "soil"

    mixed = parts(raw(text=VALUE, image=REFERENCE))
    assert (mixed["<text>"].get_payload(), mixed["<image>"].get_payload()) == ("soil", "")
    assert live.get(mixed["<image>"]["Content-Location"]).content == image

    links = raw(text=REFERENCE, image=REFERENCE)
    assert (links.status_code, links.content) == (204, b"")
    assert all(f"/results/{name}>" in links.headers["Link"] for name in ("text.txt", "image.tiff"))


def test_a_document_holds_the_selected_outputs_as_asked(live, conforms, image):
    inputs = {"text": "soil", "numbers": [1], "image": live.upload("a.tif", image)}
    response = live.execute("echo", inputs, response="document", outputs={"text": REFERENCE, "image": VALUE})
    results = conforms(response.json(), "results")
    assert list(results) == ["text", "image"]
    assert live.get(results["text"]["href"]).text == "soil"
    assert base64.b64decode(results["image"]["value"]) == image


def test_any_input_can_be_given_by_reference(live, site, image):
    site.answers |= {"/a.tif": image, "/text": b"from afar", "/object": b'{"a": 1}'}
    links = {name: {"href": f"{site.url}/{name}"} for name in ("text", "object")}
    results = live.execute("echo", links | {"image": {"href": f"{site.url}/a.tif"}}).json()
    assert (results["text"], results["object"]["value"]) == ("from afar", {"a": 1})
    assert live.get(results["image"]["href"]).content == image
    assert [asked.path for asked in site.asked].count("/a.tif") == 1


@pytest.mark.parametrize(
    "given", ["x,y\n1,2\n", {"value": "x,y\n1,2\n", "mediaType": "text/csv"}, {"value": "eCx5CjEsMgo="}]
)
def test_a_table_can_be_inline(live, given):
    assert live.get(live.run("trial", file=given)["copy"]["href"]).text == "x,y\n1,2\n"


def test_geojson_can_be_inline_and_named(live):
    layer = {"type": "FeatureCollection", "features": []}
    for given, name in ((layer, "file"), ({"value": layer, "name": "zones.geojson"}, "zones.geojson")):
        results = live.run("trial", file=given)
        assert live.get(results["copy"]["href"]).json() == layer
        assert live.get(results["provenance"]["href"]).json()["inputs"][0]["name"] == name


@pytest.mark.parametrize(
    ("request_", "input", "words"),
    [
        ({"inputs": {"txet": "a"}}, None, "Did you mean 'text'"),
        ({"input": {}}, None, "Did you mean 'inputs'"),
        ({"inputs": {"pause": -1}}, "pause", "greater than or equal to 0"),
        ({"inputs": {"numbers": ["many"]}}, "numbers", "valid number"),
        ({"inputs": {"bbox": {"bbox": [1, 2, 3, 4, 5]}}}, "bbox.bbox", "four or six"),
        ({"inputs": {"image": 5}}, "image", "href"),
        ({"inputs": {"image": {"value": "*", "encoding": "base64"}}}, "image", "base64"),
        ({"inputs": {"image": {"href": "http://elsewhere.test/a.tif"}}}, "image", "not among the hosts"),
        (
            {"inputs": {"numbers": [{"href": "/datasets/survey/a b.csv"}] * 11}},
            "numbers",
            "limit of 10 links",
        ),
        ({"inputs": {"image": ["YQ=="] * 10_001}}, "image", "limit of 10,000 files"),
        ({"outputs": {"txt": {}}}, "outputs", "Did you mean 'text'"),
        ({"outputs": {"image": {"format": {"mediaType": "image/png"}}}}, "outputs", "only as image/tiff"),
        ({"response": "zip"}, "response", "'raw' or 'document'"),
        ({"subscriber": {"successUri": "mailto:a"}}, "subscriber.successUri", "http"),
        ({"inputs": {"object": {"a": json.loads("[" * 50 + "]" * 50)}}}, None, "limit of 40 levels"),
        (b"", None, "not valid JSON"),
        (b"[]", None, "JSON object"),
        (b'{"inputs": {"numbers": [NaN]}}', None, "not valid JSON"),
        (b'{"inputs": {"text": "\\ud800"}}', None, "not valid JSON"),
        pytest.param(b"[" * 100_000, None, "not valid JSON", id="bottomless"),
    ],
)
def test_a_bad_request_is_refused_before_it_is_a_job(live, conforms, request_, input, words):
    body = request_ if isinstance(request_, bytes) else json.dumps(request_)
    response = live.post("/processes/echo/execution", data=body)
    problem = conforms(response.json(), "exception")
    assert (response.status_code, problem.get("input")) == (400, input)
    assert words in problem["detail"]
    assert "Link" not in response.headers


def test_a_request_past_the_size_limit_is_refused(live):
    response = live.execute("echo", {"text": "x" * 1_000_000})
    assert response.status_code == 413
    assert "1,000,000 bytes" in response.json()["detail"]


def test_a_synchronous_failure_names_the_input_and_the_job(live):
    response = live.execute("echo", {"image": live.upload("a.tif", b"no raster")})
    assert (response.status_code, response.json()["input"]) == (400, "image")
    assert live.get(response.links["monitor"]["url"]).json()["status"] == "failed"


def test_a_repeated_submission_makes_one_job(live):
    def submit(text):
        return live.execute("echo", {"text": text}, {"Prefer": "respond-async", "Idempotency-Key": "once"})

    with ThreadPoolExecutor(8) as pool:
        jobs = {response.json()["jobID"] for response in pool.map(submit, ["same"] * 8)}
    assert len(jobs) == 1
    assert (submit("other").status_code, submit("same").json()["jobID"]) == (422, *jobs)


@pytest.mark.parametrize("part", ["target", "points", "qualified points", "outputs"])
def test_only_files_may_be_large(tmp_path, part):
    large = ["a"] * 300_000
    inputs = {"points": {"value": "x,y,a\n" * 300_000}, "target": "a"}
    source = {"source": "features", "url": "http://127.0.0.1/", "units": "%", "spellings": large}
    request = {
        "target": {"inputs": inputs | {"target": large}},
        "points": {"inputs": inputs | {"points": source}},
        "qualified points": {"inputs": inputs | {"points": {"value": source}}},
        "outputs": {"inputs": inputs, "outputs": {"metrics": {"more": large}}},
    }[part]
    client = create_app(Service.open(Settings.load(data_dir=tmp_path))).test_client()
    assert client.post("/processes/interpolate/execution", json={"inputs": inputs}).status_code == 201
    problem = client.post("/processes/interpolate/execution", json=request).json
    assert (problem["code"], problem["input"]) == ("limit-exceeded", part.split()[-1])
