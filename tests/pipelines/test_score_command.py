"""`datagen score` end to end, with a mock VLM server."""

import os
import shutil

import pytest
from click.testing import CliRunner
from playwright.sync_api import sync_playwright

from engine.core.splits import assign_split
from engine.errors import DatagenError, UsageError
from pipelines.cli.score import score
from pipelines.runs.export import ExportSettings, export_runs
from tests.support.mock_vlm import start_mock_vlm
from tests.support.runs import snapshot_directory
from tests.support.scorer_helpers import make_gray_png
from tests.support.scoring import (
    get_means,
    get_score,
    make_solid_image,
    read_results,
    save_image,
    write_benchmark,
    write_object_entry,
)
from tests.support.written_runs import build_image_cell, build_pair_row, write_run

MARKUP = '"><script>document.title="hacked"</script><img src=x> {view}'
ROWS = [
    build_pair_row(
        task,
        index,
        source_image=build_image_cell(make_gray_png(index)),
        target_image=build_image_cell(make_gray_png(200 + index)),
        target_mask=build_image_cell(make_gray_png(255)),
        instruction=MARKUP,
        subject=MARKUP,
    )
    for task in ("move", "rotate")
    for index in range(32)
]
TEST_ROWS = [row for row in ROWS if assign_split(row["origin"], 0.3) == "test"]


def reply_by_brightness(request):
    if "faces_away" in request.fields:
        return {"faces_away": "yes" if request.image.mean() > 100 else "no"}
    return {"same_object": 9, "same_scene": 10}


def write_predictions(directory, rows):
    directory.mkdir(exist_ok=True)
    for row in rows:
        (directory / f"{row['id']}.png").write_bytes(row["target_image"]["bytes"])
    return directory


def invoke_score(*arguments):
    """Runs the command in-process, which is faster than a subprocess."""
    return CliRunner().invoke(score, list(map(str, arguments)), catch_exceptions=False).output


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_run(tmp_path_factory.mktemp("scored") / "run", ROWS)


@pytest.fixture(scope="module")
def score_output(datagen, run):
    """The process and output directory, for exact predictions except a missing, empty and unedited move."""
    directory, before = write_predictions(run.parent / "<b>predictions", ROWS[1:]), snapshot_directory(run)
    (directory / f"{ROWS[1]['id']}.png").write_bytes(b"")
    save_image(make_solid_image(2, (64, 32)), directory / f"{ROWS[2]['id']}.png")
    process = datagen(
        "score", run, "--predictions", directory, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    assert snapshot_directory(run) == before
    return process, run.parent / "<b>predictions-scores"


@pytest.mark.slow
def test_without_models_reports_pixel_scores_and_missing_requirements(score_output):
    process, output_directory = score_output
    results = read_results(output_directory)
    assert get_means(get_score(results, "move", "Edited pixels right")["overall"]) == (29 / 32, 0)
    assert get_means(get_score(results, "rotate", "Edited pixels right")["by"]["edit"]["rear"]) == (1, 0)
    assert {failure["id"] for failure in results["failures"]} == {row["id"] for row in ROWS[:2]}
    for expected_text in (
        "0.906 [",
        "MS needs --sam3",
        "RS needs --vlm",
        f"{ROWS[0]['id']}: missing",
        "stretched 1 ",
    ):
        assert expected_text in process.stdout
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "numpy" in imported and not {"torch", "bpy", "ray"} & imported


def test_page_lists_worst_case_first_and_escapes_markup(score_output):
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    page_url, requests = (score_output[1] / "scores.html").as_uri(), []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.goto(page_url)
        assert len([url for url in requests if not url.startswith("data:")]) == 1
        assert page.title().startswith("<b>predictions") and page.inner_text("h1").startswith(
            "<b>predictions"
        )
        assert page.locator("#move article").count() == 24
        assert page.locator("#move article b").first.inner_text() == ROWS[2]["id"]
        assert page.locator("#move .instruction").first.inner_text() == MARKUP
        assert page.locator("#failures tr").count() == 2
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


def test_resume_reuses_cached_responses(run, tmp_path):
    directory = write_predictions(tmp_path / "predictions", ROWS)
    with start_mock_vlm() as server:
        command = run, "--predictions", directory, "--tasks", "rotate", "--split", "test"
        command += "--vlm", "judge", "--vlm-url", server.url, "--vlm-retries", 0
        server.reply = lambda request: (
            reply_by_brightness(request) if len(server.requests) <= 12 else (500, "down")
        )
        with pytest.raises(DatagenError, match="run the same command to resume"):
            invoke_score(*command)
    with start_mock_vlm() as server:
        server.reply = reply_by_brightness
        command = *command, "--vlm-url", server.url
        invoke_score(*command)
        first_results, request_count = read_results(tmp_path / "predictions-scores"), len(server.requests)
        case_count = first_results["tasks"]["rotate"]["cases"]
        assert 0 < request_count < 4 * case_count
        assert get_means(get_score(first_results, "rotate", "RS")["overall"]) == pytest.approx((0.9**0.5, 0))
        assert get_score(first_results, "rotate", "RS")["estimator"] == "judge"

        invoke_score(*command)
        assert (read_results(tmp_path / "predictions-scores"), len(server.requests)) == (
            first_results,
            request_count,
        )
        save_image(make_solid_image(70, (16, 16)), directory / f"{TEST_ROWS[-1]['id']}.png")
        invoke_score(*command)
        assert len(server.requests) == request_count + 2


def test_test_split_is_selected_when_only_it_has_predictions(run, tmp_path):
    directory, output_directory = write_predictions(tmp_path / "predictions", TEST_ROWS[1:]), tmp_path / "out"

    def score_and_count(*options):
        invoke_score(run, "--predictions", directory, "--out", output_directory, *options)
        results = read_results(output_directory)
        return results["split"], len(results["cases"]), len(results["failures"]), results["left_out"]

    test_count, train_count = len(TEST_ROWS), len(ROWS) - len(TEST_ROWS)
    assert score_and_count() == ("test", test_count, 1, 0)
    assert score_and_count("--split", "all") == ("all", len(ROWS), train_count + 1, 0)
    assert score_and_count("--only-predicted") == ("test", test_count - 1, 0, 1)


def test_benchmark_results_layout_is_scored(tmp_path):
    benchmark = tmp_path / "bench"
    write_benchmark(benchmark, [write_object_entry(benchmark, "rotate", name) for name in "ab"])
    save_image(make_solid_image(220, (1024, 512)), tmp_path / "predictions/fullset/rotate/en/of-a/a.png")
    with pytest.raises(UsageError, match="RS needs --vlm"):
        invoke_score(benchmark, "--predictions", tmp_path / "predictions", "--out", tmp_path / "new/scores")
    assert not (tmp_path / "new").exists()
    with start_mock_vlm() as server:
        server.reply = reply_by_brightness
        output = invoke_score(
            benchmark, "--predictions", tmp_path / "predictions", "--vlm", "judge", "--vlm-url", server.url
        )
    row = get_score(read_results(tmp_path / "predictions-scores"), "rotate", "RS")["overall"]
    assert get_means(row) == pytest.approx((0.9**0.5 / 2, 0)) and "rotate/of-b/b: missing" in output


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("nowhere --predictions predictions", "nowhere does not exist"),
        ("predictions --predictions predictions", "neither a datagen run nor"),
        ("RUN --predictions nowhere", "not a directory of predictions"),
        ("RUN --predictions .", r"no prediction for any of the 64 cases.* move-\w+\.png"),
        ("RUN --predictions predictions --against .", "no prediction for any"),
        ("RUN --predictions predictions --tasks rotat", "did you mean rotate"),
        ("RUN --predictions predictions --out file", "Specify another --out"),
        ("RUN --predictions predictions --vlm-url localhost", "--vlm-url: it should be like"),
        ("RUN --predictions predictions --out file/scores", "Specify another --out"),
        ("RUN --predictions predictions --vlm-timeout 5", "needs a server"),
    ],
)
def test_usage_error_is_reported_and_writes_nothing(run, tmp_path, monkeypatch, command, message):
    write_predictions(tmp_path / "predictions", ROWS)
    (tmp_path / "file").write_text("mine")
    before = snapshot_directory(tmp_path)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=message):
        invoke_score(*(run if argument == "RUN" else argument for argument in command.split()))
    assert snapshot_directory(tmp_path) == before


def test_corrupt_shard_and_response_cache_are_reported(run, tmp_path):
    directory, run_copy = (
        write_predictions(tmp_path / "predictions", ROWS),
        shutil.copytree(run, tmp_path / "run"),
    )
    (tmp_path / "answers.sqlite").write_bytes(b"not a database, and long enough to be read as one")
    with start_mock_vlm() as server, pytest.raises(DatagenError, match=r"answers\.sqlite cannot be used"):
        invoke_score(run, "--predictions", directory, "--out", tmp_path, "--vlm-url", server.url)
    next(run_copy.glob("data/move/*")).write_bytes(b"PAR1")
    with pytest.raises(DatagenError, match=r"\.parquet cannot be read.*datagen verify"):
        invoke_score(run_copy, "--predictions", directory)
    for path in run_copy.glob("data/move/*"):
        path.unlink()
    with pytest.raises(DatagenError, match=r"\.parquet is missing"):
        invoke_score(run_copy, "--predictions", directory)


def test_missing_shard_record_is_an_error(run, tmp_path):
    run_copy = shutil.copytree(run, tmp_path / "run")
    (run_copy / "shards/00001.json").unlink()
    with pytest.raises(DatagenError, match=r"datagen regenerate .* --shard 1"):
        invoke_score(run_copy, "--predictions", write_predictions(tmp_path / "predictions", ROWS))


def test_implicit_train_split_logs_warning(run, tmp_path):
    command = run, "--predictions", write_predictions(tmp_path / "predictions", ROWS[:32]), "--tasks", "move"
    assert "give --split test" in invoke_score(*command)
    assert "give --split test" not in invoke_score(*command, "--split", "all")


def test_task_without_predictions_does_not_suppress_no_scorer_error(tmp_path):
    rows = [ROWS[0], build_pair_row("remove", 0)]
    run, directory = (
        write_run(tmp_path / "run", rows, 0),
        write_predictions(tmp_path / "predictions", rows[1:]),
    )
    with pytest.raises(UsageError, match=r"No scorer can run:\n  Aphanta"):
        invoke_score(run, "--predictions", directory, "--only-predicted")


def test_trainer_train_split_requires_split_option(tmp_path):
    rows, output_directory = (
        [build_pair_row("motion", index, "png") for index in range(2)],
        tmp_path / "export",
    )
    export_runs([write_run(tmp_path / "run", rows, 0)], output_directory, ExportSettings("motionedit"))
    command = (
        output_directory,
        "--predictions",
        write_predictions(tmp_path / "predictions", rows),
        "--flow",
        "opencv",
    )
    with pytest.raises(UsageError, match=r"is empty.*--split train"):
        invoke_score(*command)
    invoke_score(*command, "--split", "train")
    results = read_results(tmp_path / "predictions-scores")
    assert (results["split"], results["tasks"]["motion"]["origins"]) == ("train", 1)
    assert get_means(get_score(results, "motion", "MAS")["overall"])[0] == pytest.approx(100)


@pytest.mark.parametrize("name", ["imagefolder", "diffsynth"])
def test_training_export_error_refers_to_its_run(run, tmp_path, name):
    export_runs([run], tmp_path / "export", ExportSettings(name, sample=2))
    with pytest.raises(UsageError, match="Score the run that it came from"):
        invoke_score(tmp_path / "export", "--predictions", tmp_path)
