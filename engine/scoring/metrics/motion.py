"""MotionEdit's motion reward and Motion Alignment Score (MAS), from two optical flows."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Array
from engine.scoring.scorer import FORMULA_NAMES, Formula

EPSILON = 1e-6
ROBUST_POWER = 0.4
MIN_DISTANCE = EPSILON**ROBUST_POWER  # the magnitude term of two equal flows
# Fractions of the image diagonal.
MIN_MOVEMENT_FRACTION = 0.002
MOVEMENT_MARGIN_FRACTION = 0.01
REWARD_STEPS = 5
# The paper's values for MAS are not known, so these are this project's own.
MAS_MAGNITUDE_WEIGHT = 0.7
MAS_MIN_MOTION_RATIO = 0.2  # noise on an unedited image can measure as a tenth of a small motion


@dataclass(frozen=True)
class FlowComparison:
    """The difference between a predicted and a true flow. Lengths are fractions of the image diagonal."""

    magnitude: float
    direction: float
    mean_predicted: float
    mean_true: float

    @property
    def movement_penalty(self) -> float:
        return max(0.0, MOVEMENT_MARGIN_FRACTION + self.mean_true / 2 - self.mean_predicted)

    @property
    def distance(self) -> float:
        return 0.7 * self.magnitude + 0.2 * self.direction + 0.1 * self.movement_penalty

    @property
    def continuous_reward(self) -> float:
        return _convert_distance_to_score(self.distance, MIN_DISTANCE)

    @property
    def reward(self) -> float:
        return round(REWARD_STEPS * self.continuous_reward) / REWARD_STEPS

    @property
    def alignment(self) -> float:
        """MAS, from 0 to 100."""
        if self.mean_predicted < MAS_MIN_MOTION_RATIO * self.mean_true:
            return 0.0
        weight = MAS_MAGNITUDE_WEIGHT
        distance = weight * self.magnitude + (1 - weight) * self.direction
        return 100 * _convert_distance_to_score(distance, weight * MIN_DISTANCE)


def motion_reward(
    predicted_flow: ArrayLike, true_flow: ArrayLike, *, formula: Formula = "code", rounded: bool = True
) -> float:
    """MotionEdit's reward for an edit: 0, 0.2, ... 1, or anything between them if not `rounded`.

    Each flow is (height, width, 2), x then y, in pixels: from the source to the edit, and to the target.
    `formula` is "code", as the authors train with it, or "paper", as they print it.
    """
    comparison = compare_flows(predicted_flow, true_flow, formula)
    return comparison.reward if rounded else comparison.continuous_reward


def compare_flows(predicted_flow: ArrayLike, true_flow: ArrayLike, formula: Formula) -> FlowComparison:
    if formula not in FORMULA_NAMES:
        raise ValueError(f'The formula is "code" or "paper", not {formula!r}.')
    predicted, true = _normalize_flow(predicted_flow, "predicted"), _normalize_flow(true_flow, "true")
    if predicted.shape != true.shape:
        raise ValueError(f"The flows differ in shape: {predicted.shape} and {true.shape}.")
    predicted_length, true_length = np.linalg.norm(predicted, axis=2), np.linalg.norm(true, axis=2)
    length_products = np.maximum(predicted_length, EPSILON) * np.maximum(true_length, EPSILON)
    direction_error = (1 - np.clip((predicted * true).sum(axis=2) / length_products, -1, 1)) / 2
    difference = np.abs(predicted - true)
    weights: Array = true_length > MIN_MOVEMENT_FRACTION
    if formula == "paper":
        difference, weights = difference.sum(axis=2), weights * true_length
    return FlowComparison(
        magnitude=float(np.mean((difference + EPSILON) ** ROBUST_POWER)),
        direction=float(np.average(direction_error, weights=weights)) if weights.any() else 0.0,
        mean_predicted=float(predicted_length.mean()),
        mean_true=float(true_length.mean()),
    )


def _normalize_flow(flow: ArrayLike, name: str) -> Array:
    pixels = np.asarray(flow, dtype=np.float64)
    if pixels.ndim != 3 or pixels.shape[2] != 2 or not pixels.size:
        raise ValueError(f"The {name} flow should have the shape (height, width, 2), not {pixels.shape}.")
    if not np.isfinite(pixels).all():
        raise ValueError(f"The {name} flow contains NaN or infinity.")
    return pixels / np.linalg.norm(pixels.shape[:2])


def _convert_distance_to_score(distance: float, min_distance: float) -> float:
    return 1 - float(np.clip((distance - min_distance) / (1 - min_distance), 0, 1))
