"""A task that lays an object on its side. docs/custom-tasks.md walks through it.

datagen render --plugin examples/custom_task.py --tasks tip_over --objects builtin
"""

import numpy as np

import datagen

DEGREES = {"left": -90, "right": 90}  # about the camera's line of sight


class TiltCheck(datagen.StateCheck):
    name, limit, max_score, reason = "tilt", 50.0, 180.0, "not_on_its_side"
    meaning = "The object rolled back upright or onto its top. The score is its tilt from the vertical."

    def measure(self, state: datagen.SceneState) -> float | None:
        if "direction" not in state.details:
            return None  # the check does not apply to the upright state
        return float(np.degrees(np.arccos(min(abs(state.subject.placement.rotation[2, 2]), 1))))


class TipOverTask(datagen.Task):
    name = "tip_over"
    required_inputs = ("objects",)
    columns = {"tip_direction": str}
    edit_scope = datagen.EditScope.LOCAL
    checks = (*datagen.Task.checks, TiltCheck())
    views_per_job, pairs_per_job = 3, 2

    def plan_states(self, context: datagen.JobContext) -> list[datagen.SceneState]:
        upright = context.place_object()
        subject_id, forward = upright.subject.id, upright.get_camera().rotation[2] * [1, 1, 0]
        states = [upright]
        for direction, degrees in DEGREES.items():
            lying = upright.rotate_object(subject_id, forward, degrees).settle_object(subject_id)
            states.append(lying.add_details(direction=direction))
        return states

    def build_pairs(self, views: list[datagen.TaskView], rng: np.random.Generator) -> list[datagen.TaskPair]:
        pairs = []
        for target in views[1:]:
            name, direction = target.subject or "object", target.details["direction"]
            verb = rng.choice(["Roll", "Push", "Tip"])
            pair = datagen.TaskPair(
                source=views[0],
                target=target,
                instruction=f"Tip the {name} over to the {direction}.",
                instruction_human=f"{verb} the {name} onto its side, with its top to the {direction}.",
                target_caption=f"The {name} rests on its side, with its top to the {direction}.",
                columns={"tip_direction": direction},
            )
            pairs.append(pair)
        return pairs
