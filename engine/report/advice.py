"""The meaning of each reject reason, and the advice for it."""

from engine.core.catalog import Catalog, CheckDescription
from engine.core.reasons import COMMON_REASONS

REEXPORT_ADVICE = "Download the file again, or export it again as GLB."
# (meaning, advice) for the file and worker faults, which belong to no check or task.
FAULT_EXPLANATIONS = {
    "missing_file": ("The file does not exist.", "Restore it, or correct its path in the manifest."),
    "empty_file": ("The file is empty.", "Download or copy it again."),
    "unreadable_file": ("The file could not be read.", "Check its permissions and the disk that it is on."),
    "lfs_pointer": ("The file is a Git LFS pointer.", "Run `git lfs pull` in its repository."),
    "corrupt_file": ("The file is truncated or damaged.", "Download or export it again."),
    "unsafe_archive": (
        "An entry of the archive points outside its directory.",
        "Make the archive again with relative paths only, or leave it out.",
    ),
    "not_editable": (
        "A task changed the color of a collection instance, which has no materials of its own.",
        "Make the instances real in Blender, and export the scene again.",
    ),
    "unsupported_format": ("The file is not in a format that can be read.", "Export it as GLB."),
    "import_failed": ("Blender's importer refused the file.", REEXPORT_ADVICE),
    "missing_side_file": (
        "A buffer, material file, layer or library that it uses is absent.",
        "Put that file where the model names it, or export one GLB that holds everything.",
    ),
    "missing_texture": (
        "A texture that it uses is absent.",
        "Put the texture where the model names it, or export one GLB that holds everything.",
    ),
    "url_reference": (
        "The file refers to a URL, and URLs are never fetched.",
        "Download what it refers to, and name that by a relative path.",
    ),
    "ambiguous_side_file": (
        "A path in it could mean several files.",
        "Remove all but one of those files, or write the exact path in the model.",
    ),
    "ktx2_texture": ("A KTX texture could not be decoded.", "Convert its textures to PNG or JPEG."),
    "corrupt_texture": ("A damaged texture would render pink.", "Replace that texture."),
    "unsupported_extension": (
        "It requires a glTF extension that this Blender lacks.",
        "Export it without that extension.",
    ),
    "no_geometry": (
        "Nothing in it renders.",
        "Check that its meshes are exported, visible and not of size 0.",
    ),
    "invalid_geometry": ("Some of its coordinates are not numbers.", "Repair the mesh, and export it again."),
    "unsupported_geometry": (
        "It holds Gaussian splats or bare points, which have no surface to render.",
        "Convert them to a mesh, or remove them.",
    ),
    "coincident_faces": (
        "Faces that overlap exactly could not be separated, and would render black.",
        "Delete the duplicate faces, and export it again.",
    ),
    "file_too_large": ("The file is over the size limit.", "Split it, or shrink its meshes and textures."),
    "too_many_triangles": ("It has too many triangles.", "Decimate its meshes, or use fewer instances."),
    "texture_too_large": ("Its textures have too many pixels.", "Scale the textures down."),
    "bad_background": ("A background could not be read.", "Replace it, or leave it out of `--backgrounds`."),
    "no_ground": (
        "A photograph shows no open ground along its bottom edge, so an object would hang in the air.",
        "Give `--backgrounds` level shots with a wide stretch of free floor, ground or table at the bottom.",
    ),
    "mounted_object": (
        "The object is made for a ceiling or a wall, and would be shown standing on the floor.",
        "Set its `skip` in a manifest. If it does stand, start its `name` with `standing`.",
    ),
    "no_focus": (
        "Nothing in the scene stands apart, with room for a camera to circle it.",
        "Name an object under `focus` in a manifest.",
    ),
    "unknown_focus": (
        "A name under `focus` is not a visible node of the scene.",
        "Correct it in the manifest: the message lists the nearest names.",
    ),
    "no_room": (
        "The background had no place to stand the object in view of a camera.",
        "Check the object's `size` in its manifest, or give roomier `--backgrounds`.",
    ),
    "worker_crashed": (
        "The worker died on this job, most often for lack of memory.",
        "Lower `--workers` or `--size`, and look for the cause in `datagen.log`.",
    ),
    "timed_out": (
        "The worker made no progress for too long, and was replaced.",
        "Raise `--hang-timeout`, or lower `--workers` if the machine was short of memory.",
    ),
    "internal_error": (
        "The job raised an internal error in datagen.",
        "Report it with the traceback in `datagen.log`, and leave that input out meanwhile.",
    ),
}
DEFAULT_ADVICE = "Each example gives its cause. Repair that input or leave it out, and run again."


def explain_reason(reason: str, command: str, catalog: Catalog) -> dict[str, str]:
    """Returns the `meaning` and `advice` of `reason`. `command` is the command that created the run."""
    checks = [check for check in catalog.checks.values() if check.reason == reason]
    task_reasons = {
        name: declaration for task in catalog.tasks.values() for name, declaration in task.reasons.items()
    }
    source = checks[-1] if checks else (COMMON_REASONS | task_reasons).get(reason)
    meaning, advice = (source.meaning, source.advice) if source else FAULT_EXPLANATIONS.get(reason, ("", ""))
    sentences = [advice, _suggest_relaxation([check for check in checks if check.is_relaxable], command)]
    return {"meaning": meaning, "advice": " ".join(filter(None, sentences)) or DEFAULT_ADVICE}


def _suggest_relaxation(checks: list[CheckDescription], command: str) -> str:
    if not checks:
        return ""
    changes = " or ".join(
        f"{'raise' if check.is_upper_bound else 'lower'} `{check.name}`" for check in checks
    )
    if command != "render" or any(check.stage == "gate" for check in checks):
        return f"To keep more, {changes} with `--limits` in a new `datagen {command}`."
    return f"To keep more, {changes} with `datagen filter --limits`, which renders nothing again."
