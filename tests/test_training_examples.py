"""Runs the commands of docs/training.md, with stubs for the trainers and their models."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from importlib import import_module
from pathlib import Path
from unittest.mock import MagicMock

import pytest
import yaml
from click.testing import CliRunner
from PIL import Image

import datagen
from pipelines.cli import cli
from pipelines.runs.export import ExportSettings, export_runs
from tests.model_files import encode_png
from tests.support.written_runs import build_image_cell, build_pair_row, write_run

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "training.md").read_text(encoding="utf-8")


def list_documented_commands(prefix):
    return [shlex.split(line) for line in PAGE.splitlines() if line.startswith(prefix)]


@pytest.fixture(scope="module")
def working_directory(tmp_path_factory):
    """A directory that contains the exports that the page's commands create."""
    directory = tmp_path_factory.mktemp("my home")
    write_run(
        directory / "runs" / "demo",
        [build_pair_row(task, index) for task in ("move", "compose") for index in range(24)],
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        for command in list_documented_commands("datagen export"):
            CliRunner().invoke(cli, command[1:], catch_exceptions=False)
    return directory


@pytest.fixture
def predict(working_directory, monkeypatch):
    monkeypatch.chdir(working_directory)
    monkeypatch.syspath_prepend(ROOT / "examples")
    return import_module("predict")


def capture_trainer_arguments(working_directory, script):
    """Returns the arguments that `script` passes to `accelerate`, each mapped to the next one."""
    stub_path = working_directory / "bin" / "accelerate"
    stub_path.parent.mkdir(exist_ok=True)
    stub_path.write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    stub_path.chmod(0o755)
    path = os.pathsep.join([str(stub_path.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    [command] = list_documented_commands(script)
    command = [ROOT / script, *command[1:], "--learning_rate", "1"]
    output = subprocess.check_output(
        command, cwd=working_directory, env=os.environ | {"PATH": path}, text=True
    )
    arguments = output.splitlines()
    return dict(zip(arguments, [*arguments[1:], None], strict=True))


def test_diffusers_script_uses_export_columns_without_cropping(working_directory):
    trainer_options = capture_trainer_arguments(working_directory, "examples/train_diffusers.sh")
    row = json.loads(
        (working_directory / trainer_options["--dataset_name"] / "train" / "metadata.jsonl")
        .read_text()
        .splitlines()[0]
    )
    assert "_source." in row[trainer_options["--cond_image_column"] + "_file_name"]
    assert "_target." in row[trainer_options["--image_column"] + "_file_name"]
    assert row[trainer_options["--caption_column"]].startswith("Turn it")
    assert (trainer_options["--aspect_ratio_buckets"], trainer_options["--learning_rate"]) == ("16,32", "1")
    assert "--center_crop" in trainer_options and "--random_flip" not in trainer_options


def test_diffsynth_script_uses_export_files_without_cropping(working_directory):
    trainer_options = capture_trainer_arguments(working_directory, "examples/train_diffsynth.sh")
    row = json.loads(
        (working_directory / trainer_options["--dataset_metadata_path"]).read_text().splitlines()[0]
    )
    assert set(trainer_options["--data_file_keys"].split(",")) < set(row)
    extra_inputs = {key: row[key] for key in trainer_options["--extra_inputs"].split(",")}
    assert (
        working_directory / trainer_options["--dataset_base_path"] / extra_inputs["edit_image"][0]
    ).is_file()
    assert extra_inputs["edit_image_auto_resize"] is False
    assert not {"--height", "--width"} & set(trainer_options)
    last_epoch = (
        f"{trainer_options['--output_path']}/epoch-{int(trainer_options['--num_epochs']) - 1}.safetensors"
    )
    assert last_epoch in PAGE


def test_trainer_configs_reference_exported_files(working_directory):
    config = yaml.safe_load(re.search(r"```yaml\n(.*?)```", PAGE, re.S)[1])
    assert config["model"]["model_kwargs"]["match_target_res"] is True
    single, compose = config["datasets"]
    for directory in (
        single["folder_path"],
        single["control_path"],
        compose["folder_path"],
        *compose["control_path"],
    ):
        assert list((working_directory / directory).glob("*.jpg"))
    for dataset in tomllib.loads(re.search(r"```toml\n(.*?)```", PAGE, re.S)[1])["datasets"]:
        assert (working_directory / "exports/folders" / dataset["image_jsonl_file"]).is_file()


def test_diffsynth_predicts_at_source_size(predict, monkeypatch, tmp_path):
    library = MagicMock()
    for name in ("torch", "diffsynth.pipelines.qwen_image"):
        monkeypatch.setitem(sys.modules, name, library)
    pipeline = library.QwenImagePipeline.from_pretrained.return_value
    pipeline.return_value = Image.new("RGB", (96, 64))
    rows = [
        build_pair_row("move", 0)
        | dict.fromkeys(("source_image", "target_image"), build_image_cell(encode_png(size=(100, 70))))
    ]
    export_runs(
        [write_run(tmp_path / "run", rows, 1)], tmp_path / "export", ExportSettings("diffsynth-multi")
    )
    options = predict.parse_arguments(
        ["diffsynth", str(tmp_path / "export/test.jsonl"), "--out", str(tmp_path / "out")]
    )
    predict.write_predictions(options)
    arguments = pipeline.call_args.kwargs
    assert arguments["edit_image_auto_resize"] is False
    assert arguments["edit_image"][0].size == (arguments["width"], arguments["height"]) == (96, 64)
    assert (tmp_path / "out/pairs.jsonl").read_bytes() == (tmp_path / "export/pairs.jsonl").read_bytes()
    (tmp_path / "export/pairs.jsonl").write_text("{}")
    with pytest.raises(SystemExit, match="another export"):
        predict.write_predictions(options)


@pytest.mark.parametrize(
    "command", list_documented_commands("python examples/predict.py"), ids=lambda command: command[2]
)
def test_predictions_resume_and_are_named_by_pair_id(predict, monkeypatch, command):
    options, input_counts = predict.parse_arguments(command[2:]), []

    def edit_image(prompt, inputs, width, height):
        input_counts.append(len(inputs))
        if len(input_counts) == 3:
            raise KeyboardInterrupt
        return inputs[0].resize((width, height))

    monkeypatch.setitem(predict.EDITORS, options.library, lambda options: edit_image)
    with pytest.raises(KeyboardInterrupt):
        predict.write_predictions(options)
    predict.write_predictions(options)
    test_pairs = list(datagen.open_run("runs/demo", split="test"))
    assert input_counts[:2] + input_counts[3:] == [len(pair.inputs) for pair in test_pairs]
    assert {path.stem for path in Path(options.out).glob("*.png")} == {pair.id for pair in test_pairs}
    assert Image.open(Path(options.out, f"{test_pairs[0].id}.png")).size == (32, 16)
    assert ["datagen", "score", "runs/demo", "--predictions", options.out] in list_documented_commands(
        "datagen score"
    )
    with pytest.raises(SystemExit, match="other settings"):
        predict.write_predictions(predict.parse_arguments([*command[2:], "--lora", "another"]))
