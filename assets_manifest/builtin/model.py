"""Models, and the parametric families that make them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Literal

from assets_manifest.asset import Asset
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.mesh import Mesh, join_meshes
from assets_manifest.builtin.kit.sampling import Rng
from assets_manifest.builtin.style import Style
from engine.arrays import Array
from engine.geometry.joints import Joint, Vector
from engine.seeds import create_rng

Support = Literal["floor", "surface", "wall", "ceiling"]  # "floor" is also the ground


@dataclass(frozen=True)
class SupportSurface:
    """A horizontal rectangle that can support objects, in the model's frame."""

    width: float
    depth: float
    z: float
    x: float = 0.0
    y: float = 0.0
    headroom: float = 1.0


@dataclass(frozen=True)
class Hinge:
    """Declares one of a model's parts as movable. See Joint for the fields."""

    name: str
    part: Mesh
    pivot: Vector
    axis: Vector
    angle_range: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Model:
    """One object in meters. Its origin is the bottom center of its bounds, and its front faces -Y."""

    name: str  # a true noun phrase without its article
    mesh: Mesh
    support_surfaces: tuple[SupportSurface, ...] = ()
    bulb_position: tuple[float, float, float] | None = None  # where a lamp's light comes from
    category: str = ""
    support: Support = "floor"
    salience: float = 0.0
    asset: Asset | None = None  # an asset of the same size, which replaces the mesh if it imports
    joints: tuple[Joint, ...] = ()

    @classmethod
    def create_from_parts(
        cls,
        name: str,
        *parts: Mesh,
        support_surfaces: tuple[SupportSurface, ...] = (),
        bulb_position: tuple[float, float, float] | None = None,
        hinges: tuple[Hinge, ...] = (),
    ) -> "Model":
        """Joins the parts, and moves everything so that the origin is at the bottom center."""
        mesh = join_meshes(*parts)
        (x, y, _), z = mesh.bounds.center.tolist(), float(mesh.bounds.low[2])
        support_surfaces = tuple(
            replace(surface, x=surface.x - x, y=surface.y - y, z=surface.z - z)
            for surface in support_surfaces
        )
        starts = [0, *accumulate(len(part.triangles) for part in parts)]
        joints = tuple(
            Joint(
                hinge.name,
                range(*starts[parts.index(hinge.part) :][:2]),
                (hinge.pivot[0] - x, hinge.pivot[1] - y, hinge.pivot[2] - z),
                hinge.axis,
                hinge.angle_range,
            )
            for hinge in hinges
        )
        bulb_position = bulb_position and (bulb_position[0] - x, bulb_position[1] - y, bulb_position[2] - z)
        return cls(name, mesh.translate(-x, -y, -z), support_surfaces, bulb_position, joints=joints)

    @property
    def size(self) -> Array:
        """Width, depth and height."""
        return self.mesh.bounds.size


ModelBuilder = Callable[[Rng, Style], Model]


@dataclass(frozen=True)
class Family:
    name: str
    category: str
    builder: ModelBuilder
    fronted: bool  # has an unambiguous front
    support: Support
    scene_types: tuple[str, ...]  # the compatible values of `Blueprint.scene_type`
    salience: float

    def build(self, seed: int, style: Style | None = None) -> Model:
        rng = create_rng(self.name, seed)
        model = self.builder(rng, style or Style.sample_style(rng))
        return replace(model, category=self.category, support=self.support, salience=self.salience)


def family(
    support: Support, scene_types: tuple[str, ...], salience: float, fronted: bool = False, category: str = ""
) -> Callable[[ModelBuilder], Family]:
    """Decorator that turns `build_NAME` into the Family `NAME`. That name seeds its RNG."""

    def create_family(builder: ModelBuilder) -> Family:
        name = builder.__name__.removeprefix("build_").replace("_", " ")
        return Family(name, category or name, builder, fronted, support, scene_types, salience)

    return create_family


def format_object_name(material: Material, noun: str) -> str:
    """Prefixes `noun` with the label of the object's main material."""
    return f"{material.label} {noun}".strip()
