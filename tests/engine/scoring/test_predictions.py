import io
import unicodedata

import numpy as np
import pytest
from PIL import Image, ImageCms

from engine.errors import UsageError
from engine.imaging.encoding import decode_image, encode_image
from engine.scoring.datasets.predictions import PredictionDirectory
from engine.scoring.scorer import Case

ROWS, COLUMNS = np.mgrid[:48, :64]
PIXELS = np.stack([ROWS * 5, COLUMNS * 4, 250 - ROWS * 2], axis=-1).astype(np.uint8)
IMAGE = Image.fromarray(PIXELS)
CASE = Case("pair.1", "camera", "room", "", encode_image(PIXELS, "png"), alternative_names=("camera/pair.1",))


def save_with_exif_rotation(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    IMAGE.transpose(Image.Transpose.ROTATE_90).save(path, quality=95, exif=exif)


def create_profile_saver(profile):
    return lambda path: IMAGE.save(path, icc_profile=profile)


FILE_VARIANTS = {
    "plain": ("pair.1.png", IMAGE.save),
    "uppercase suffix": ("pair.1.PNG", IMAGE.save),
    "task subdirectory": ("camera/pair.1.png", IMAGE.save),
    "JPEG": ("pair.1.jpeg", lambda path: IMAGE.save(path, quality=95)),
    "JPEG under another suffix": ("pair.1.png", lambda path: IMAGE.save(path, "jpeg", quality=95)),
    "WebP": ("pair.1.webp", lambda path: IMAGE.save(path, quality=95)),
    "alpha": ("pair.1.png", IMAGE.convert("RGBA").save),
    "palette": ("pair.1.png", IMAGE.quantize().save),
    "CMYK": ("pair.1.tiff", IMAGE.convert("CMYK").save),
    "EXIF rotation": ("pair.1.jpg", save_with_exif_rotation),
    "ICC profile": (
        "pair.1.png",
        create_profile_saver(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()),
    ),
    "corrupt ICC profile": ("pair.1.png", create_profile_saver(b"none")),
    "larger": ("pair.1.png", IMAGE.resize((256, 192)).save),
    "square": ("pair.1.png", IMAGE.resize((128, 128)).save),
}


@pytest.mark.parametrize("variant", FILE_VARIANTS)
def test_prediction_is_normalized_for_every_file_variant(tmp_path, variant):
    name, save = FILE_VARIANTS[variant]
    (tmp_path / "camera").mkdir()
    save(tmp_path / name)
    prediction = PredictionDirectory(tmp_path).read_prediction(CASE)
    image = decode_image(prediction.image)
    assert (image.mode, image.size) == ("RGB", (64, 48))
    assert np.abs(np.asarray(image, int) - PIXELS).mean() < 4
    assert (prediction.was_resized, prediction.was_stretched) == (
        variant in ("larger", "square"),
        variant == "square",
    )


@pytest.mark.parametrize(
    ("name", "image", "level"),
    [
        ("png", Image.fromarray(np.full((48, 64), 100 * 257, np.uint16)), 100),
        ("tif", Image.fromarray(np.full((48, 64), 0.4, np.float32)), 102),
        ("png", Image.new("L", (64, 48), 100), 100),
        ("png", Image.new("RGBA", (64, 48), (0, 0, 0, 0)), 255),
    ],
    ids=["16 bits", "floats", "gray", "transparent"],
)
def test_other_modes_and_bit_depths_preserve_brightness(tmp_path, name, image, level):
    image.save(tmp_path / f"pair.1.{name}")
    assert np.unique(decode_image(PredictionDirectory(tmp_path).read_prediction(CASE).image)).tolist() == [
        level
    ]


def encode_oversized_png():
    content = io.BytesIO()
    Image.new("1", (9000, 9000)).save(content, "png")
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        (lambda: b"", "is empty"),
        (lambda: b"version https://git-lfs.github.com/spec/v1", "is not an image"),
        (lambda: encode_image(PIXELS, "png")[:70], "is corrupt or truncated"),
        (lambda: encode_image(PIXELS, "jpeg")[:-300], "is corrupt or truncated"),
        (encode_oversized_png, "has more than 80 megapixels"),
    ],
)
def test_unreadable_prediction_reports_problem(tmp_path, content, problem):
    (tmp_path / "pair.1.png").write_bytes(content())
    prediction = PredictionDirectory(tmp_path).read_prediction(CASE)
    assert (prediction.image, prediction.problem) == (None, f"pair.1.png {problem}")


@pytest.mark.parametrize("image_format", ["png", "jpeg", "webp", "tiff"])
def test_random_corruption_returns_image_or_problem(tmp_path, image_format):
    rng, original = np.random.default_rng(0), np.frombuffer(encode_image(PIXELS, image_format), np.uint8)
    for _ in range(40):
        content = original.copy()
        content[rng.integers(len(content), size=3)] = rng.integers(256, size=3)
        (tmp_path / "pair.1.png").write_bytes(content.tobytes())
        prediction = PredictionDirectory(tmp_path).read_prediction(CASE)
        assert prediction.problem or decode_image(prediction.image).convert("RGB").size == (64, 48)


def test_lookup_requires_exact_stem_inside_directory(tmp_path):
    for name in ("pair.png", "pair.10.png", "pair.1_gt.png", "._pair.1.png"):
        IMAGE.save(tmp_path / name)
    assert PredictionDirectory(tmp_path).read_prediction(CASE).problem == "missing"
    for name in ("pair.1.png", unicodedata.normalize("NFD", "café.png")):
        IMAGE.save(tmp_path / name)
    assert PredictionDirectory(tmp_path).find_file("pair.1").name == "pair.1.png"
    assert PredictionDirectory(tmp_path).find_file("café")
    (tmp_path / "inner").mkdir()
    assert PredictionDirectory(tmp_path / "inner").find_file("../pair.1", f"{tmp_path}/pair.1") is None


@pytest.mark.parametrize("other_name", ["pair.1.jpg", "pair.1.PNG", "camera/pair.1.png"])
def test_duplicate_predictions_error_lists_both_paths(tmp_path, other_name):
    (tmp_path / "camera").mkdir()
    for name in ("pair.1.png", other_name):
        IMAGE.save(tmp_path / name)
    with pytest.raises(UsageError, match=r"pair\.1 has 2 predictions") as error:
        PredictionDirectory(tmp_path).read_prediction(CASE)
    assert all(str(tmp_path / name) in str(error.value) for name in ("pair.1.png", other_name))


def test_prediction_without_source_preserves_aspect_ratio(tmp_path):
    IMAGE.resize((4096, 64)).save(tmp_path / "a.png")
    case = Case("a", "compose", "a", "", references=(CASE.source,))
    assert decode_image(PredictionDirectory(tmp_path).read_prediction(case).image).size == (2048, 32)
