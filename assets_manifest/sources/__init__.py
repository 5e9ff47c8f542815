"""Collections that `datagen assets fetch` downloads into a directory.

To add one, write a module with a `fetch(request)` that saves files under `request.output_directory` and
yields a manifest row for each model, and register it in `SOURCES`.
"""

SOURCES = {
    "sweethome3d": "assets_manifest.sources.sweethome3d",
    "texverse": "assets_manifest.sources.texverse",
}
