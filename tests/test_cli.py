import json
import socket
import subprocess
import sys

import pytest
from click.testing import CliRunner

from geoxai_app.cli import main
from tests.support import write_study


def geoxai(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_run_prints_json_on_stdout_and_progress_on_stderr(tmp_path, empty_home):
    done = geoxai("run", write_study(tmp_path), "--json", "--effort", "quick")
    report = json.loads(done.stdout)
    assert set(report["intervals"]["forest"]) >= {"level", "coverage"}
    assert "Fitting the models" in done.stderr
    assert report["sites"] == sum(report["cases"]["network"].values()) == 120
    assert set(report["scores"]["forest"]["out_of_bag"]) == {"r2", "rmse", "mae"}
    importance = report["importance"]["forest"]
    assert sum(importance.values()) == pytest.approx(100)
    assert max(importance, key=importance.get) == "a"


def test_only_computes_no_more_than_is_needed(tmp_path, empty_home):
    report = json.loads(geoxai("run", write_study(tmp_path), "--only", "forest_shap", "--json").stdout)
    assert list(report["scores"]) == list(report["importance"]) == ["forest"]


def test_explain_json_adds_up(georgia):
    forest, network = (
        json.loads(geoxai("explain", "georgia", "13121", "--json", "--model", model).stdout)
        for model in ("forest", "network")
    )
    for model_report in (forest, network):
        assert model_report["base_value"] + sum(model_report["contributions"].values()) == pytest.approx(
            model_report["predicted"]
        )
    assert sum(site["weight"] * site["observed"] for site in forest["influential"]) == pytest.approx(
        forest["predicted"]
    )
    assert (forest["held_out"], network["held_out"]) == (True, False)
    assert [len(layer) for layer in network["activations"]] == [5, 20, 5, 1]


def test_plain_output_uses_labels_and_keeps_users_text(georgia, tmp_path):
    printed = geoxai("run", "georgia").stdout
    assert "Below poverty line" in printed and "PctPov" not in printed
    assert "“Bachelor's degree or higher” (PctBach) has" in printed
    assert printed.count("Matched folds") == len(georgia.models) and "Random folds" not in printed
    assert "fitted on this county" in " ".join(
        geoxai("explain", "georgia", "13121", "--model", "network").stdout.split()
    )
    path = write_study(tmp_path, predictors=[{"column": "a", "label": "[/red] :smile:"}])
    assert "[/red] :smile:" in geoxai("explain", path, "0001").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run nowhere", "There is no study “nowhere”"),
        ("serve nowhere", "There is no study “nowhere”"),
        ("run georgia --only magic", "There is no analysis “magic”"),
        ("run georgia --target PctPov", "not a target"),
        ("explain georgia 99", "has no county “99”"),
        ("explain georgia 13121 --model magic", "There is no model “magic”"),
        ("serve --host 0.0.0.0", "GEOXAI_PASSWORD"),
        ("serve --public", "Name at least one"),
    ],
)
def test_a_mistake_is_one_message(georgia, arguments, message):
    done = geoxai(*arguments.split())
    assert (done.exit_code, done.stdout, len(done.stderr.splitlines())) == (1, "", 1)
    assert message in done.stderr


def test_a_busy_port_is_one_message(georgia):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = geoxai("serve", "georgia", "--port", taken.getsockname()[1])
    assert done.exit_code == 1 and "Choose another --port" in done.stderr


def test_help_loads_no_scientific_library():
    script = "import sys, geoxai_app.cli; print([m for m in ('numpy', 'dash', 'pydantic') if m in sys.modules])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
