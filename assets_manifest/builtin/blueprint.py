"""A whole scene as plain data, in meters with Z up."""

import math
from dataclasses import dataclass

from assets_manifest.builtin.kit.material import WHITE, Color, Texture
from assets_manifest.builtin.kit.mesh import Mesh
from assets_manifest.builtin.model import Model
from engine.geometry.box import Box

Vector = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class PlacedModel:
    """A model and its pose. Each becomes one SceneObject; instances of one model share its mesh."""

    model: Model
    position: Vector
    yaw_degrees: float = 0.0  # degrees anticlockwise from above; at 0 the front faces -Y
    prominence: float = 1.0  # multiplies the model's salience
    base: "PlacedModel | None" = None  # the floor-standing model that supports it
    light: "PointLight | None" = None  # set for a lamp that is on; also listed in Blueprint.lights

    @property
    def mesh(self) -> Mesh:
        return self.model.mesh.rotate_z(self.yaw_degrees).translate(*self.position)


@dataclass(frozen=True)
class AreaLight:
    """A rectangular light with horizontal edges, invisible to cameras."""

    position: Vector
    direction: Vector  # of emission
    size: tuple[float, float]
    watts: float
    color: Color = WHITE
    is_window: bool = False  # replaces all light from behind it, except sunlight


@dataclass(frozen=True)
class PointLight:
    position: Vector
    radius: float
    watts: float
    color: Color = WHITE


@dataclass(frozen=True)
class Sun:
    elevation: float  # degrees
    azimuth: float  # degrees clockwise from +Y, towards the sun
    strength: float  # watts per square meter
    color: Color = WHITE
    angle: float = 1.0  # degrees across; a wider sun casts softer shadows

    @property
    def direction(self) -> Vector:
        """The direction in which the light travels."""
        elevation, azimuth = math.radians(self.elevation), math.radians(self.azimuth)
        level = math.cos(elevation)
        return -level * math.sin(azimuth), -level * math.cos(azimuth), -math.sin(elevation)


Light = AreaLight | PointLight | Sun


@dataclass(frozen=True)
class Clouds:
    cover: Texture  # equirectangular: 0 is clear sky, 1 is cloud
    radiance: Color


@dataclass(frozen=True)
class PhysicalSky:
    """Blender's scattering sky, without the sun's disc: pair it with a Sun at the same angles."""

    elevation: float
    azimuth: float
    haze: float = 1.0  # 0 is clear mountain air, 5 a dusty city
    strength: float = 0.1
    clouds: Clouds | None = None
    camera_visible_fraction: float = (
        1.0  # fraction visible to cameras; below 1, it stays blue over a shaded street
    )


@dataclass(frozen=True)
class TexturedSky:
    """An equirectangular image. Its middle column lies towards +X, and +Y is a quarter of the way along."""

    texture: Texture
    strength: float = 1.0


Sky = PhysicalSky | TexturedSky


@dataclass(frozen=True, eq=False)
class Blueprint:
    scene_type: str  # a true noun phrase without its article
    structure: Mesh  # walls, ground and backdrop: whatever is not a SceneObject
    placed_models: tuple[PlacedModel, ...]
    lights: tuple[Light, ...]
    sky: Sky
    camera_region: Box
    indoors: bool
