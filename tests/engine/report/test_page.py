"""End-to-end tests of the report page in Chromium."""

import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from engine.core.records import AssetLabel
from engine.dataset.run_directory import RunDirectory
from engine.imaging.encoding import encode_image, encode_mask
from engine.report.page import write_report
from tests.support.catalog import CATALOG
from tests.support.reported_runs import (
    build_failure_row,
    build_orbit_camera,
    build_reject_row,
    create_empty_run,
    write_shard,
)
from tests.support.runs import decode_image_cell, read_rejects
from tests.support.synthetic_run import NoiseTask, run_synthetic_jobs
from tests.support.written_runs import TASKS, build_image_cell, build_noise_cell, build_pair_row

MARKUP = '"\'></script><!--<script>document.title="hacked"</script><img src=x> `{{ 1 }}` &amp; é'
VIEWS = ("overview", "rejects", "thresholds", "assets", "coverage", "pairs")
RED, BLUE = (200, 0, 0), (0, 0, 200)


def build_solid_color_cell(color):
    return build_image_cell(encode_image(np.full((16, 32, 3), color, np.uint8), "png"))


@pytest.fixture(scope="module")
def browser_page():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()


@pytest.fixture
def open_report(browser_page):
    """Returns a function that opens a report. A page error or an external request fails the test."""
    faults = []

    def record_request(request):
        if not request.url.startswith("data:") and not request.url.endswith("/report/index.html"):
            faults.append(request.url)

    def record_fault(fault):
        faults.append(str(fault))

    listeners = {"request": record_request, "pageerror": record_fault, "console": record_fault}
    for event, listener in listeners.items():
        browser_page.on(event, listener)
    browser_page.set_viewport_size({"width": 1280, "height": 720})

    def navigate_to(run_directory, state=""):
        browser_page.goto("about:blank")
        browser_page.goto(f"{run_directory.report_path.as_uri()}#{state}")
        return browser_page

    yield navigate_to
    for event, listener in listeners.items():
        browser_page.remove_listener(event, listener)
    assert faults == []


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A run of every task, with markup in each string that a user or a model controls."""
    name = MARKUP.replace("/", "")
    run_directory = create_empty_run(tmp_path_factory.mktemp("report") / name, models={"vlm": MARKUP})
    left_half = np.broadcast_to(np.arange(32) < 16, (16, 32))
    extras = {
        "camera": {
            "source_image": build_solid_color_cell(RED),
            "target_image": build_solid_color_cell(BLUE),
            "subject": "lamp",
        },
        "move": {"target_mask": build_image_cell(encode_mask(left_half)), "target_box": [0, 0, 16, 16]},
        "rotate": {"subject": MARKUP, "instruction_human": MARKUP, "attribution": MARKUP},
        "motion": {
            **{"video": MARKUP, "source_time": 1.5, "target_time": 3.25, "motion_size": 0.04},
            **{"motion_summary": MARKUP, "flow": build_solid_color_cell(BLUE), "instruction": None},
        },
        "remove": {"answer": MARKUP},
        "highlight": {"instance_mask": build_image_cell(encode_image(left_half.astype(np.uint8) + 1, "png"))},
        "compose": {},
    }
    extras["move"]["target_image"] = build_solid_color_cell(RED)
    checks = [[{"image": "target", "check": "brightness", "score": score}] for score in (0.17, 0.5, 0.6)]
    rejects = [
        build_reject_row(
            "brightness", 0.15, "picture", MARKUP, subject=MARKUP, thumbnail=build_noise_cell("dark", "jpeg")
        ),
        *(build_reject_row("clearance", 0.1, pose=build_orbit_camera(yaw)) for yaw in (0, 90)),
        build_failure_row("corrupt_file", MARKUP, MARKUP),
        build_failure_row("worker_crashed", "Blender crashed"),
        build_failure_row("constructor", "a reason from a later release"),
    ]
    for shard_index, task in enumerate(TASKS):
        rows = [build_pair_row(task, index, checks=checks[index]) | extras[task] for index in range(3)]
        write_shard(run_directory, shard_index, task, rows, rejects if task == "camera" else [])
    label = {"origin": "", "name": None, "front": None, "verdicts": [], "thumbnail": None}
    run_directory.label_store.write_label("key", AssetLabel(label=MARKUP, detail=MARKUP, **label))
    write_report(run_directory, CATALOG)
    return run_directory


def read_pixel_color(element, x, y=0.8):
    screenshot = decode_image_cell({"bytes": element.screenshot()})
    return screenshot[int(y * screenshot.shape[0]), int(x * screenshot.shape[1]), :3].tolist()


@pytest.mark.slow
def test_funnel_and_reasons_match_run_files(open_report, tmp_path):
    run_synthetic_jobs(tmp_path, 100, NoiseTask(failure_rate=0.2, dark_fraction=0.2))
    write_report(RunDirectory(tmp_path), CATALOG)
    rejects = read_rejects(tmp_path)
    dark_count = sum(row["reason"] == "too_dark" for row in rejects)
    page = open_report(RunDirectory(tmp_path))

    proposed, *_, rendered, kept = map(int, page.locator(".funnel td.count:not(.quiet)").all_inner_texts())
    assert rendered - kept == dark_count
    assert proposed - kept == sum(row["stage"] != "load" for row in rejects)
    page.click(".funnel a[href*=picture]")
    expect(page.locator("[data-reason] .count")).to_have_text([str(dark_count)])
    expect(page.locator("[data-reason=too_dark] .figure").first).to_have_text("0.1, needs ≥ 0.2")
    expect(page.locator("[data-reason=too_dark] img").first).to_have_js_property("naturalWidth", 8)
    page.click("nav >> text=Pairs")
    expect(page.locator(".pair")).to_have_count(60)


@pytest.mark.slow
@pytest.mark.parametrize("view", VIEWS)
def test_markup_is_escaped_and_page_fits_narrow_viewport(open_report, run, view):
    page = open_report(run, f"view={view}")
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.locator("main")).to_contain_text(MARKUP)
    assert page.title() == f"{run.root.name} · datagen report"
    assert page.locator("script").count() == 3 and page.locator("img:not([data-picture])").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert not {"undefined", "NaN", "null", "[object"} & set(page.inner_text("main").split())


def test_every_card_opens(open_report, run):
    page = open_report(run)
    texts = page.evaluate(
        "() => Object.keys(DATA.cards).map((key) => (navigateTo({open: key}, true), detailDialog.innerText))"
    )
    assert len(texts) > 3 * len(TASKS) and any(MARKUP in text for text in texts)
    assert not {"undefined", "NaN", "null", "[object"} & set(" ".join(texts).split())


def test_pair_cards_show_task_specific_fields(open_report, run):
    page = open_report(run, "view=pairs")
    motion, highlight, compose = (
        page.locator(f"[data-task={task}] [data-card$='0']") for task in ("motion", "highlight", "compose")
    )
    expect(motion.locator(".flicker .badge")).to_have_text(["source 1.50 s", "target 3.25 s"])
    expect(motion).to_contain_text("Pose / Posture")
    expect(motion).to_contain_text("no instruction yet")
    expect(motion.get_by_alt_text("Optical flow")).to_have_count(1)
    expect(highlight.locator(".question")).to_have_text("How many mugs are there? 3")
    expect(compose.locator(".references .badge")).to_have_text(["1", "2", "3", "4"])
    expect(compose.locator("li")).to_have_text("The lamp of image 2 is shown. Yes Content Fidelity · image 2")


def test_slider_and_flicker_show_both_images(open_report, run):
    page = open_report(run, "view=pairs&task=camera&mode=slider")
    viewer = page.locator(".viewer.slider").first
    assert read_pixel_color(viewer, 0.3) == pytest.approx(RED, abs=5)
    viewer.click(position={"x": 20, "y": 100})
    assert read_pixel_color(viewer, 0.3) == pytest.approx(BLUE, abs=5)

    page.click("text=Flicker")
    for fraction, color in ((0.25, RED), (0.75, BLUE)):
        page.evaluate(
            "(fraction) => document.getAnimations().forEach((animation) => {"
            "animation.pause(); animation.currentTime = fraction * animation.effect.getTiming().duration; })",
            fraction,
        )
        assert read_pixel_color(page.locator(".viewer").first, 0.5) == pytest.approx(color, abs=5)


def test_masks_and_boxes_align_with_image(open_report, run):
    page = open_report(run, "view=pairs&task=move&masks=1&boxes=1")
    frame = page.locator("[data-task=move] .frame.target").first
    assert read_pixel_color(frame, 0.45)[2] > 100 and read_pixel_color(frame, 0.55) == pytest.approx(
        RED, abs=5
    )
    frame_box, box = frame.bounding_box(), frame.locator("rect").bounding_box()
    assert (box["x"], box["width"]) == pytest.approx((frame_box["x"], frame_box["width"] / 2), abs=3)


def test_rejects_have_preview_and_advice(open_report, run):
    page = open_report(run, "view=rejects")
    expect(page.locator("[data-reason=too_close_to_surface] .card .plan")).to_have_count(2)
    expect(page.locator("[data-reason=too_close_to_surface] .advice")).to_contain_text("lower clearance")
    expect(page.locator("[data-reason=too_dark] .advice")).to_contain_text("datagen filter")
    expect(page.locator("[data-reason=worker_crashed] .advice")).to_contain_text("--workers")
    page.click("text=Scores of brightness")
    panel = page.locator("[data-task=camera] [data-check=brightness]")
    expect(panel.locator(".figure strong")).to_have_text(["0.15", "0.17", "0.5", "0.6"])
    panel.locator(".slot").first.hover()
    expect(panel.locator(".reading")).to_contain_text("would pass 1 more")


def test_keyboard_navigation_state_is_restored_from_url(open_report, run):
    page = open_report(run)
    page.keyboard.press("6")
    expect(page.locator(".pair")).to_have_count(3 * len(TASKS))
    page.keyboard.type("/LAMP please\n")
    expect(page.locator(".pair")).to_have_count(6)  # the camera's subject, and compose's checklist
    page.keyboard.type("tjj")
    expect(page.locator(".pair")).to_have_count(3)
    first, second, _ = page.locator(".pair").evaluate_all("(cards) => cards.map((card) => card.dataset.card)")
    page.keyboard.type("\nvm")
    expect(page.locator("#detail")).to_contain_text(second)
    page.keyboard.press("ArrowLeft")

    page.reload()
    expect(page.locator("#detail")).to_contain_text(first)
    expect(page.locator("#detail [aria-pressed=true]")).to_have_text(["Flicker", "Masks"])
    expect(page.locator("#search")).to_have_value("LAMP please")
    page.keyboard.press("Escape")
    expect(page.locator(f"[data-card={first}]")).to_be_focused()
    assert "open" not in page.url.split("#")[1] and page.input_value("#task") == "camera"


def test_history_back_closes_dialog_and_invalid_url_state_is_ignored(open_report, run):
    page = open_report(run, "view=assets")
    page.locator("table [data-card]").first.click()
    expect(page.locator("#detail")).to_be_visible()
    page.go_back()
    expect(page.locator("#detail")).to_be_hidden()
    page = open_report(run, "view=constructor&task=gone&open=toString&mode=%&sort=x")
    expect(page.locator("#funnel .panel")).to_have_count(len(TASKS))


def test_report_renders_without_shards_or_pairs(open_report, tmp_path):
    empty = create_empty_run(tmp_path / "empty", command="mine")
    failed = create_empty_run(tmp_path / "failed")
    write_shard(failed, 0, "camera", [], [build_failure_row("timed_out", "Blender hung")])
    for run_directory, text in ((empty, "No shard is finished yet"), (failed, "1 fault")):
        write_report(run_directory, CATALOG)
        page = open_report(run_directory)
        expect(page.locator("main")).to_contain_text(text)
        page.evaluate("(views) => views.forEach((view) => navigateTo({view}))", VIEWS)
        expect(page.locator("main")).to_contain_text("No pair was kept")
