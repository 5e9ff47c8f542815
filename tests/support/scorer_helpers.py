"""A scorer context whose VLM is a function, and small test images."""

import base64

import numpy as np
from scipy.ndimage import gaussian_filter

from engine.imaging.encoding import decode_image, encode_image
from engine.scoring.scorer import ScoringOptions, Value


class ScriptedContext:
    name = "scripted"

    def __init__(self, reply=None, opponent_predictions=None, **options):
        self.options, self.queries = ScoringOptions(**options), []
        self._reply, self._opponent_predictions = reply, opponent_predictions

    def get_models(self, *roles):
        return [self]

    def query_model(self, queries):
        self.queries += queries
        return [query.response_schema.model_validate(self._reply(query)).model_dump() for query in queries]

    def read_opponent_prediction(self, case):
        return self._opponent_predictions.get(case.id)


def unwrap_scores(values):
    return {name: value.score if isinstance(value, Value) else value for name, value in values.items()}


def make_gray_png(level):
    return encode_image(np.full((16, 16, 3), level, np.uint8), "png")


def get_gray_level(image):
    return decode_image(image).getpixel((0, 0))[0]


def decode_request_images(request):
    """Returns the images of a request to the mock VLM server."""
    urls = [part["image_url"]["url"] for part in request.body["messages"][0]["content"][:-1]]
    return [np.asarray(decode_image(base64.b64decode(url.partition(",")[2])), float) for url in urls]


def make_shifted_square(x, y=0):
    """Returns a 256 x 192 image of a noise-textured square, offset by (x, y), on a noise background."""
    rng = np.random.default_rng(0)
    background, square = (
        gaussian_filter(rng.normal(0, 350, (*shape, 3)), (2, 2, 0)) for shape in ((192, 256), (80, 80))
    )
    background[56 + y : 136 + y, 88 + x : 168 + x] = square + 40
    return np.clip(background + 110, 0, 255).astype(np.uint8)
