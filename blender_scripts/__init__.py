"""The only code that imports bpy. It runs inside workers: plain data in, arrays out."""
