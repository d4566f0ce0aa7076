import csv
import json

import numpy as np

from soilscape.core.data.writing import write_csv, write_json


def test_formulas_stay_text_and_numbers_stay_numbers(tmp_path):
    write_csv(tmp_path / "a.csv", {"=sum": ["=1+1", "@x", "-3", "Gley"], "value": [-1.5, np.nan, 2, 3]})
    assert (tmp_path / "a.csv").read_text().splitlines() == [
        "'=sum,value",
        "'=1+1,-1.5",
        "'@x,",
        "-3,2.0",
        "Gley,3.0",
    ]


def test_a_line_break_in_a_cell_starts_no_row(tmp_path):
    cells = ["a\r=1+1", "b\n=1+1"]
    write_csv(tmp_path / "a.csv", {"id": cells})
    with (tmp_path / "a.csv").open(newline="") as stream:
        assert [row["id"] for row in csv.DictReader(stream)] == cells


def test_json_is_strict(tmp_path):
    write_json(tmp_path / "a.json", {"a": np.array([1, np.nan]), "b": np.int64(2), "c": (np.inf,)})
    assert json.loads((tmp_path / "a.json").read_text()) == {"a": [1, None], "b": 2, "c": [None]}
