"""The library under every pipeline, free of bpy and click."""
