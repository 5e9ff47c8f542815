"""Adds nodes to a material, as expressions."""

from collections.abc import Iterator
from contextlib import contextmanager

import bpy

type Socket = bpy.types.NodeSocket
type Source = Socket | float | tuple[float, ...] | None


class ShaderGraph:
    def __init__(self, tree: bpy.types.NodeTree) -> None:
        self.tree = tree

    def add_node(self, kind: str, *sources: Source, **settings: object) -> bpy.types.Node:
        """`sources` feed its inputs in order."""
        node = self.tree.nodes.new(f"ShaderNode{kind}")
        for name, value in settings.items():
            setattr(node, name, value)
        for socket, source in zip(node.inputs, sources, strict=False):
            if isinstance(source, bpy.types.NodeSocket):
                self.tree.links.new(source, socket)
            elif source is not None:
                socket.default_value = source
        return node

    def add_math(self, operation: str, *sources: Source) -> Socket:
        return self.add_node("Math", *sources, operation=operation).outputs[0]

    def add_vector_math(self, operation: str, *sources: Source) -> Socket:
        return self.add_node("VectorMath", *sources, operation=operation).outputs[0]

    def add_shader_switch(self, condition: Socket, if_false: Source, if_true: Source) -> Socket:
        """Selects one of two shaders. Cycles evaluates only the selected one."""
        return self.add_node("MixShader", condition, if_false, if_true).outputs[0]

    def add_uniform(self, name: str) -> Socket:
        """A scalar that `set_uniforms` sets, and that is otherwise 0.

        Cycles constant-folds it, so disabled branches cost nothing.
        """
        bpy.context.view_layer[name] = 0.0
        return self.add_node("Attribute", attribute_type="VIEW_LAYER", attribute_name=name).outputs[2]


@contextmanager
def set_uniforms(**values: float) -> Iterator[None]:
    layer = bpy.context.view_layer
    for name, value in values.items():
        layer[name] = float(value)
    try:
        yield
    finally:
        for name in values:
            layer[name] = 0.0


def get_input_source(socket: Socket) -> Source:
    """What feeds an input: another node's output, or a constant."""
    if socket.is_linked:
        return socket.links[0].from_socket
    return tuple(socket.default_value[:3]) if socket.type == "RGBA" else socket.default_value
