import contextlib

import pytest
import yaml

from engine.dataset.card import is_card_current
from engine.dataset.run_directory import RunDirectory
from engine.errors import UsageError
from tests.support.runs import snapshot_directory
from tests.support.synthetic_run import Interrupted, NoiseTask, run_synthetic_jobs

NEW_CREDIT = NoiseTask(text="another author")

EDITS = {
    "licence": lambda text: text.replace("license: other", "license: 'mit'  # our choice\npretty_name: Café"),
    "tags": lambda text: text.replace("- synthetic\n", "- synthetic\n- robots\n"),
    "config": lambda text: text.replace("  description: ", "  default: true\n  description: Our "),
    "title": lambda text: text.replace("# Synthetic image-editing pairs", "# Our pairs\n\nBy us."),
    "deletion": lambda text: text.replace("No person or model has judged them.\n", ""),
    "own table": lambda text: text.replace(
        "## Checks", "| Task | A | B |\n| `camera` | 1 | 2 |\n\n## Checks"
    ),
    "citation": lambda text: text.replace("## Checks", "## Citation\n\n---\n\n{{ 7*7 }}\n\n## Checks"),
    "table format": lambda text: text.replace("| `camera` | ", "|   `camera`   | "),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
}


def extend_run(run):
    """Adds a split, a credit and a regenerated shard, with an interruption in between."""
    with contextlib.suppress(Interrupted):
        run_synthetic_jobs(run, 90, NEW_CREDIT, stop_after=3)
    assert "This run is unfinished" in (run / "README.md").read_text()
    run_synthetic_jobs(run, 90, NEW_CREDIT)
    run_synthetic_jobs(run, 90, NEW_CREDIT, new_shard_seeds={1: 5})


def apply_edits(text, names):
    for name in names:
        text = EDITS[name](text)
    return text


@pytest.fixture(scope="module")
def unedited_card(tmp_path_factory):
    run = tmp_path_factory.mktemp("unedited")
    run_synthetic_jobs(run, 5)
    extend_run(run)
    return (run / "README.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("has_baseline", [True, False])
@pytest.mark.parametrize("names", [*([name] for name in EDITS), list(EDITS)], ids="+".join)
def test_editing_and_updating_commute(tmp_path, unedited_card, names, has_baseline):
    run_synthetic_jobs(tmp_path, 5)
    run = RunDirectory(tmp_path)
    run.card_path.write_bytes(apply_edits(run.card_path.read_text(), names).encode())
    if not has_baseline:
        run.generated_card_path.unlink()
    extend_run(tmp_path)
    assert run.card_path.read_bytes().decode() == apply_edits(unedited_card, names)


@pytest.mark.slow
@pytest.mark.parametrize("front_matter", ["", "---\n---\n", "\ufeff---\nlicense: mit\n---\n"])
def test_a_replaced_card_keeps_its_text_and_gets_data_files(tmp_path, unedited_card, front_matter):
    run_synthetic_jobs(tmp_path, 5)
    (tmp_path / "README.md").write_text(f"{front_matter}# Ours\n\nAll our own words.\n")
    extend_run(tmp_path)
    _, header, body = (tmp_path / "README.md").read_text().split("---\n")
    assert yaml.safe_load(header)["configs"] == yaml.safe_load(unedited_card.split("---\n")[1])["configs"]
    assert yaml.safe_load(header)["license"] == ("mit" if "mit" in front_matter else "other")
    assert body.startswith("# Ours\n\nAll our own words.\n") and "another author" in body
    assert "unfinished" not in body and "Before you train" not in body


def test_front_matter_below_a_title_moves_to_the_top_with_its_license(tmp_path, unedited_card):
    run_synthetic_jobs(tmp_path, 5)
    card_path, preamble = tmp_path / "README.md", "# Ours\n\n---\n\nBy us.\n"
    card_path.write_text(preamble + EDITS["licence"](card_path.read_text()))
    extend_run(tmp_path)
    _, header, body = EDITS["licence"](unedited_card).split("---\n", 2)
    assert card_path.read_text() == f"---\n{header}---\n{preamble}{body}"


def test_comment_only_front_matter_is_preserved(tmp_path):
    run_synthetic_jobs(tmp_path, 5)
    (tmp_path / "README.md").write_text("---\n# ask legal\n---\n# Ours\n")
    run_synthetic_jobs(tmp_path, 20)
    assert (tmp_path / "README.md").read_text().startswith("---\n# ask legal\nlicense: ")


def test_a_stale_card_without_a_baseline_is_updated(tmp_path, unedited_card):
    run_synthetic_jobs(tmp_path, 5)
    run = RunDirectory(tmp_path)
    stale_text = EDITS["title"](run.card_path.read_text())
    extend_run(tmp_path)
    run.card_path.write_text(stale_text)
    run.generated_card_path.unlink()
    run_synthetic_jobs(tmp_path, 90, NEW_CREDIT)
    assert is_card_current(run)
    expected = {line for line in EDITS["title"](unedited_card).splitlines() if "regenerated" not in line}
    assert expected <= set(run.card_path.read_text().splitlines())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"---\nlicense: mit\npretty_name: a: b\n---\n", "README.md is not valid: .* line 3"),
        (b"---\njust text\n---\n", "not a mapping"),
        ("# Café".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_an_unreadable_card_raises_before_any_write(tmp_path, content, message):
    run_synthetic_jobs(tmp_path, 5)
    (tmp_path / "README.md").write_bytes(content)
    before = snapshot_directory(tmp_path)
    with pytest.raises(UsageError, match=message):
        run_synthetic_jobs(tmp_path, 20)
    assert snapshot_directory(tmp_path) == before
