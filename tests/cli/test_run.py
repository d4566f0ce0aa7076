import json

import pytest
from click.testing import CliRunner

from soilscape.cli import main


@pytest.fixture
def command(landscape, monkeypatch):
    monkeypatch.setattr("soilscape.core.reports.page._image", lambda chart: "")
    monkeypatch.chdir(landscape.folder)
    landscape.points.to_csv("points.csv", index=False)
    landscape.points.assign(x=landscape.points.x + 9000).to_csv("far.csv", index=False)
    (landscape.folder / "broken.tif").write_bytes(b"II*\0" + bytes(range(200)))
    usual = {"points": "points.csv", "target": "clay", "covariates": ["relief.tif"], "method": "knn"}
    (landscape.folder / "usual.json").write_text(json.dumps(usual))
    return lambda *words: CliRunner().invoke(main, ["run", "predict", "--inputs", "usual.json", *words])


def test_options_override_the_inputs_file(command, tmp_path):
    method = '{"name": "knn", "neighbors": 3}'
    ran = command(
        "--covariates", "relief.tif", "rock.tif", "--bounds", "-5,null", f"--method={method}", "--out", "a/b"
    )
    assert ran.exit_code == 0, ran.output
    assert "rmse" in ran.stdout
    settings = json.loads((tmp_path / "a/b/provenance.json").read_text())["settings"]
    assert (settings["covariates"], settings["bounds"]) == (["relief.tif", "rock.tif"], [-5, None])
    assert settings["method"] == json.loads(method)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--target", "cley"], "no column 'cley'. Did you mean 'clay'?"),
        (["--covariates", "broken.tif"], "'broken.tif' is not a GeoTIFF, or is damaged"),
        (["--points", "broken.tif"], "'broken.tif' is a raster"),
        (["--points", "absent.csv"], "no readable file 'absent.csv'"),
        (["--method", "qfr"], "no method 'qfr'"),
        (["--points", "far.csv"], "The samples miss the covariates"),
        (["--trget", "clay"], "Did you mean 'target'?"),
        (["--method", "{name: knn}"], "not valid JSON"),
        (["--seed"], "seed: This takes a value"),
    ],
)
def test_bad_input_gives_one_message_and_no_output(command, tmp_path, words, message):
    before = set(tmp_path.iterdir())
    ran = command(*words, "--out", "out")
    assert ran.exit_code == 2
    assert message in ran.stderr
    assert len(ran.output.splitlines()) == 1
    assert set(tmp_path.iterdir()) == before


def test_a_second_run_replaces_the_first_whole(command, tmp_path):
    assert command("--target", "kind", "--out", "out").exit_code == 0
    (tmp_path / "out/mine.txt").write_text("kept")
    assert command("--out", "out").exit_code == 0
    assert not (tmp_path / "out/probabilities.tif").exists()
    assert (tmp_path / "out/mine.txt").exists()


def test_nothing_else_is_ever_replaced(command, tmp_path):
    assert command("--out", "out").exit_code == 0
    assert (
        "is an input and would be replaced" in command("--grid", "out/prediction.tif", "--out", "out").stderr
    )
    (tmp_path / "out/residuals.csv").write_text("my own remarks")
    assert "not an unchanged result" in command("--out", "out").stderr
    assert (tmp_path / "out/residuals.csv").read_text() == "my own remarks"


def test_help_comes_from_the_declaration():
    text = CliRunner().invoke(main, ["run", "interpolate", "--help"]).output
    assert "--test-points" in text
    assert "One of: none, log, sqrt, logit." in " ".join(text.split())


def test_methods_lists_each_with_its_plugin():
    listed = json.loads(CliRunner().invoke(main, ["methods", "--json"]).stdout)
    plugins = {method["name"]: method["plugin"] for method in listed}
    assert (plugins["kriging"], plugins["knn"]) == ("soilscape", "soilscape-neighbours")
