"""What each column of `engine.dataset.schema` holds, in Markdown, for docs/reference/columns.md.

They are separate from the schema because field metadata would change the Parquet files. A name that starts
with `*_` stands for its `source_` and `target_` columns.
"""

PAIR_COLUMN_DESCRIPTIONS = {
    "id": "The task's name and a hash of the pair's content.",
    "task": "The task's name.",
    "seed": "The seed of the pair's shard.",
    "*_image": "The images before and after the edit, in `--image-format`. The source of a `move` pair has "
    "the red box.",
    "instruction": "The edit in the task's template, such as SpatialEdit's. In `motion`, a VLM writes it.",
    "instruction_human": "The same edit in natural language.",
    "target_caption": "A description of the target in one sentence.",
    "subject": "The name of the object that is edited or orbited, or null if it has none.",
    "origin": "The id of the scene, object or video. It determines the split.",
    "*_mask": "A PNG of the pixels whose center the subject visibly covers. On an edited object, glass "
    "counts as the subject, and alpha cutouts do not.",
    "*_box": "The mask's tight bounding box `[x0, y0, x1, y1]` in pixels, with `x1` and `y1` exclusive.",
    "*_camera": "`intrinsics` (9 numbers) and `world_to_camera` (16 numbers), both row-major. The `camera` "
    "task also fills `yaw`, `pitch` and `distance`.",
    "*_depth": "With `--passes depth`, planar depth in scene units (meters for objects) as a float32 TIFF. "
    "It is unfiltered, and 0 wherever the sky, an HDRI or a photograph is visible.",
    "*_normal": "With `--passes normal`, a PNG of the shading normal in camera axes (x right, y down, z "
    "forward), where `n = value / 127.5 - 1`. It is unfiltered, and 0 wherever the depth is 0.",
    "focus_point": "The center of the orbit, in world coordinates.",
    "delta_yaw": "The target's yaw minus the source's, in degrees, in (-180, 180].",
    "delta_pitch": "The target's pitch minus the source's, in degrees.",
    "delta_distance": "The target's distance minus the source's, in scene units. Negative values zoom in.",
    "exposure": "The exposure of both images, in stops.",
    "covisibility": "The fraction of the target's pixels whose surface is also visible in the source.",
    "*_view": "The name of the side from which the object is seen, such as `front left side`. In `move`, it "
    "is null unless the object has a front and is within 10° of a named view.",
    "scale_ratio": "The object's real size in the target, divided by its size in the source.",
    "*_box_3d": "The pixel positions of the eight corners of the object's oriented bounding box. The even "
    "corners are at the bottom, and corners 0, 1, 4 and 5 are at the front.",
    "clean_source_image": "The source image without the red box.",
    "question": "A question about the image that the edit makes easier to answer.",
    "answer": "The question's answer, in digits or as one lower-case word.",
    "reference_images": 'The reference images, in order. The instruction calls the first one "image 1".',
    "checklist": "Statements about the target. Each has its text (`item`), its `dimension`, the 1-based "
    "`references` needed to evaluate it, and whether it is true (`expected_answer`).",
    "*_time": "The frame's time, in seconds from the start of the video.",
    "motion_category": "The kind of motion, as one of MotionEdit's six categories.",
    "license": "The licenses of all the assets that the images show.",
    "attribution": "The attributions of all the assets that the images show.",
    "checks": "A list with each check's name (`check`), its `score`, the `model` that gave it, and the "
    "`image` that it applies to: `source`, `target`, or null for the pair.",
    "video": "The video's name within the input directory, with `#` in place of a frame number.",
    "motion_size": "The distance that the fastest tenth of the moving pixels travel, as a fraction of the "
    "image diagonal.",
    "motion_summary": "The VLM's description of the change. It is null if it mentions a left or right that "
    "the optical flow cannot confirm.",
    "flow": "A small color preview of the optical flow at the source's pixels. White is at rest, red is "
    "right, cyan is left, green is down and violet is up.",
    "instance_mask": "A PNG with an id for each object. In `remove` and `highlight`, it shows the source and "
    "numbers the question's objects from 1. In `compose`, it shows the target, and an object's id is the "
    "number of its reference image, plus 100 for a second copy or 200 for a third.",
}
REJECT_COLUMN_DESCRIPTIONS = {
    "task": "The task's name.",
    "job": "The job's index in its shard.",
    "origin": "The id of the scene, object or video.",
    "label": "A readable name for the origin.",
    "stage": "When the candidate was rejected: `load`, `gate`, `selection`, `picture` or `model`.",
    "reason": "Why it was rejected, as an identifier such as `too_dark`.",
    "detail": "Why it was rejected, as a sentence.",
    "figures": "The results of its checks, each with `check`, `score`, `limit`, `reason` and `model`.",
    "subject": "The name of the object that would have been edited or orbited.",
    "pose": "Its camera, in the format of `source_camera`.",
    "thumbnail": "A small image. A pose that was never rendered has an untextured preview only if it is its "
    "job's first reject with that reason.",
}
