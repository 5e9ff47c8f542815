"""Union-find over mesh components, which tracks whether each cluster is free-standing."""

import numpy as np

from engine.arrays import Array
from engine.scene_analysis.survey.components import MeshComponents, label_connected_components
from engine.scene_analysis.survey.contacts import Contacts
from engine.scene_analysis.survey.space import generate_horizontal_directions

SUPPORT_DIRECTIONS = generate_horizontal_directions(16, phase=0)
# In story heights.
FOOT_HEIGHT_STORIES = 0.012
MIN_FOOT_SPREAD_STORIES = 0.018  # the standard deviation of the ground contact points
MIN_STANDING_HEIGHT_STORIES = 0.08
MIN_FOOT_SPREAD_TO_HEIGHT = 0.035  # that standard deviation, as a fraction of the height


class ComponentClusters:
    """Union-find over components. The arrays are valid at each cluster's root."""

    def __init__(
        self, components: MeshComponents, contacts: Contacts, ground: Array, story_height: float
    ) -> None:
        self.low, self.high, self.area = components.low.copy(), components.high.copy(), components.area.copy()
        self._parent = list(range(len(components)))
        self._story_height = story_height
        component = contacts.point_component_indices
        starts = np.flatnonzero(np.diff(component, prepend=-1))
        self._support_distances = np.zeros((len(components), len(SUPPORT_DIRECTIONS)))
        self._support_distances[component[starts]] = np.column_stack(
            [np.maximum.reduceat(contacts.points @ direction, starts) for direction in SUPPORT_DIRECTIONS]
        )
        on_ground = contacts.points[:, 2] < ground[component] + FOOT_HEIGHT_STORIES * story_height
        x, y = (contacts.points[on_ground, :2] - contacts.points[0, :2]).T / story_height
        moments = [np.ones_like(x), x, y, x * x, x * y, y * y]
        self._foot_moments = np.column_stack(
            [np.bincount(component[on_ground], moment, len(components)) for moment in moments]
        )

    def find_root(self, component: int) -> int:
        parent = self._parent
        while parent[component] != component:
            parent[component] = parent[parent[component]]
            component = parent[component]
        return component

    def merge_roots(self, root: int, other_root: int) -> None:
        """Merges the cluster of `other_root` into that of `root`."""
        if root != other_root:
            self._parent[other_root] = root
            self.low[root] = np.minimum(self.low[root], self.low[other_root])
            self.high[root] = np.maximum(self.high[root], self.high[other_root])
            self.area[root] += self.area[other_root]
            self._support_distances[root] = np.maximum(
                self._support_distances[root], self._support_distances[other_root]
            )
            self._foot_moments[root] += self._foot_moments[other_root]

    def measure_footprint(self, root: int) -> tuple[float, float]:
        """The minimum and maximum horizontal extent over SUPPORT_DIRECTIONS."""
        distances = self._support_distances[root]
        widths = (distances[: len(distances) // 2] + distances[len(distances) // 2 :]).tolist()
        return min(widths), max(widths)

    def is_free_standing(self, roots: Array | int) -> bool:
        """Whether the union of `roots` is tall enough, and its ground contacts are not collinear."""
        moments = self._foot_moments[roots].reshape(-1, 6).sum(axis=0)
        height = (self.high[roots, 2].max() - self.low[roots, 2].min()) / self._story_height
        if moments[0] < 3 or height < MIN_STANDING_HEIGHT_STORIES:
            return False
        _, x, y, xx, xy, yy = moments / moments[0]
        xx, xy, yy = xx - x * x, xy - x * y, yy - y * y
        return bool(
            (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy)
            > max(MIN_FOOT_SPREAD_STORIES, MIN_FOOT_SPREAD_TO_HEIGHT * height) ** 2
        )

    def compute_labels(self) -> Array:
        """(N,) equal for the components of one cluster."""
        count = len(self._parent)
        return label_connected_components(count, np.arange(count), np.array(self._parent))
