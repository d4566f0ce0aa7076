import json

from tests.service.live import until

EVENTS = ("successUri", "inProgressUri", "failedUri")


def subscribed(live, site, process, inputs):
    return live.submit(process, inputs, subscriber={event: f"{site.url}/{event}" for event in EVENTS})


def received(site, event):
    return [asked for asked in site.asked if asked.path == f"/{event}"]


def test_a_subscriber_hears_of_the_start_and_gets_the_results(live, site, conforms, gate):
    site.answers = {f"/{event}": b"" for event in EVENTS}
    job = subscribed(live, site, "trial", gate.inputs)
    (started,) = until(lambda: received(site, "inProgressUri"))
    assert conforms(json.loads(started.body), "statusInfo")["status"] == "running"
    gate.open()
    (done,) = until(lambda: received(site, "successUri"))
    assert conforms(json.loads(done.body), "results") == live.get(f"{job}/results").json()
    assert done.headers["Link"] == f"<{live.url}{job}>; rel=monitor"
    assert not received(site, "failedUri")


def test_a_subscriber_gets_the_reason_of_a_failure(live, site, conforms):
    site.answers = {f"/{event}": b"" for event in EVENTS}
    subscribed(live, site, "trial", {"fault": "refuse"})
    (failed,) = until(lambda: received(site, "failedUri"))
    assert conforms(json.loads(failed.body), "exception")["input"] == "file"
    assert not received(site, "successUri")


def test_a_callback_is_tried_again_a_few_times_and_never_fails_the_job(live, site):
    busy = (503, {}, b"")
    site.answers = {"/successUri": [busy, busy, b""], "/inProgressUri": busy}
    job = subscribed(live, site, "echo", {})
    until(lambda: live.get(f"{job}/log").text.count("The callback") == 6)
    log = live.get(f"{job}/log").text
    assert (log.count("tried again"), log.count("successUri was delivered")) == (4, 1)
    assert [len(received(site, event)) for event in EVENTS] == [3, 3, 0]
    assert live.get(job).json()["status"] == "successful"
