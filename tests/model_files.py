"""Small 3D files, written without Blender or exported from it."""

import base64
import io
import json
import struct

import numpy as np
from PIL import Image

from assets_manifest.resolve import resolve_assets

# In glTF axes: 1 wide, 3 high and 2 deep. Its tip is above the corner at the origin.
WEDGE = np.array([[0, 0, 0], [1, 0, 0], [0, 0, 2], [0, 3, 0]], np.float32)
WEDGE_FACES = np.array([[0, 1, 2], [0, 3, 1], [0, 2, 3], [1, 3, 2]])


def load_single_asset(path):
    [asset] = resolve_assets(path)
    return asset


def encode_data_uri(content):
    return "data:application/octet-stream;base64," + base64.b64encode(content).decode()


def encode_png(color=(255, 0, 0), size=(4, 4)):
    content = io.BytesIO()
    Image.new("RGBA" if len(color) == 4 else "RGB", size, color).save(content, "PNG")
    return content.getvalue()


def create_gltf_document(texture_uri=None, vertices=WEDGE, **changes):
    corners = vertices[WEDGE_FACES].astype(np.float32).tobytes()
    primitive = {"attributes": {"POSITION": 0}}
    document = {
        "asset": {"version": "2.0"},
        "scene": 0,
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 12, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": len(corners)}],
        "buffers": [{"byteLength": len(corners), "uri": encode_data_uri(corners)}],
    }
    if texture_uri:
        primitive["material"] = 0
        document["materials"] = [{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}]
        document |= {"textures": [{"source": 0}], "images": [{"uri": texture_uri}]}
    return {key: value for key, value in (document | changes).items() if value is not None}


def write_gltf(path, texture_uri=None, **changes):
    """Writes a GLB if the suffix of `path` is `.glb`, and JSON otherwise."""
    content = json.dumps(create_gltf_document(texture_uri, **changes)).encode()
    if path.suffix == ".glb":
        content += b" " * (-len(content) % 4)
        content = struct.pack("<4sIII4s", b"glTF", 2, 20 + len(content), len(content), b"JSON") + content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def format_obj(library=None, vertices=WEDGE, faces=WEDGE_FACES):
    lines = [f"mtllib {library}", "usemtl paint"] if library else []
    lines += ["v {} {} {}".format(*vertex) for vertex in vertices] + ["vt 0.5 0.5"]
    return "\n".join(lines + ["f " + " ".join(f"{index + 1}/1" for index in face) for face in faces]) + "\n"


def write_obj(path, material=None, **geometry):
    path.write_text(format_obj("paints.mtl" if material else None, **geometry))
    if material:
        path.with_name("paints.mtl").write_text(f"newmtl paint\n{material}\n")
    return path


def write_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


def encode_ktx2(pixels=((255, 0, 0, 255),), vulkan_format=43):
    """Uncompressed sRGB RGBA, 1 pixel wide, with `pixels` from top to bottom."""
    channels = enumerate((0, 1, 2, 0x1F))
    samples = b"".join(struct.pack("<HBB8xI", 8 * index, 7, channel, 255) for index, channel in channels)
    descriptor = struct.pack("<IIHH4B4xB7x", 92, 0, 2, 88, 1, 1, 2, 0, 4) + samples
    data = np.array(pixels, np.uint8).tobytes()
    header = struct.pack("<9I", vulkan_format, 1, 1, len(pixels), 0, 0, 1, 1, 0)
    index = struct.pack("<4I5Q", 104, len(descriptor), 0, 0, 0, 0, 196, len(data), len(data))
    return b"\xabKTX 20\xbb\r\n\x1a\n" + header + index + descriptor + data


def write_ply(path, encoding="ascii", vertex=None, face=None, comment="test", faces=WEDGE_FACES):
    """`vertex` and `face` map property declarations to the value that every element has."""
    elements = {
        "vertex": [
            dict(zip(("float x", "float y", "float z"), position, strict=True)) | (vertex or {})
            for position in WEDGE
        ],
        "face": [{"list uchar int vertex_indices": list(indices)} | (face or {}) for indices in faces],
    }
    header, body = f"ply\nformat {encoding} 1.0\ncomment {comment}\n", b""
    codes = {"float": "f", "uchar": "B", "int": "i"}
    for name, rows in elements.items():
        header += f"element {name} {len(rows)}\n" + "".join(
            f"property {key}\n" for row in rows[:1] for key in row
        )
        for row in rows:
            layout, values = ">" if "big" in encoding else "<", []
            for declaration, value in row.items():
                code, is_list = codes[declaration.split()[-2]], isinstance(value, list)
                layout += "B" + code * len(value) if is_list else code
                values += [len(value), *value] if is_list else [value]
            text = " ".join(map(str, values)) + "\n"
            body += text.encode() if encoding == "ascii" else struct.pack(layout, *values)
    return write_file(path, f"{header}end_header\n".encode() + body)


def add_textured_box(bpy, directory, socket="Base Color"):
    """Adds a box 1 wide, 2 deep and 3 high, with an external texture file."""
    write_file(directory / "wood.png", encode_png())
    bpy.ops.mesh.primitive_cube_add(size=1, scale=(1, 2, 3), location=(5, 5, 5))
    material = bpy.data.materials.new("wood")
    texture = material.node_tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images.load(str(directory / "wood.png"))
    material.node_tree.links.new(
        texture.outputs[0], material.node_tree.nodes["Principled BSDF"].inputs[socket]
    )
    bpy.context.object.data.materials.append(material)


def export_scene(bpy, path):
    """Leaves the session empty."""
    exporters = {
        ".glb": bpy.ops.export_scene.gltf,
        ".gltf": lambda filepath: bpy.ops.export_scene.gltf(filepath=filepath, export_format="GLTF_SEPARATE"),
        ".blend": lambda filepath: bpy.ops.wm.save_as_mainfile(filepath=filepath, compress=True),
        ".obj": lambda filepath: bpy.ops.wm.obj_export(filepath=filepath, export_colors=True),
        ".fbx": bpy.ops.export_scene.fbx,
        ".ply": bpy.ops.wm.ply_export,
    }
    exporters.get(path.suffix, bpy.ops.wm.usd_export)(filepath=str(path))
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    return load_single_asset(path)
