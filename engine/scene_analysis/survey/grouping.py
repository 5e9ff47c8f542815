"""Groups movable components into whole objects.

Components in contact are one object, with two exceptions: free-standing objects in incidental
contact (a chair at a table), and a small object that rests on a wide one (a cup on a table).
"""

from collections.abc import Iterator, Sequence

import numpy as np

from engine.arrays import Array
from engine.scene_analysis.survey.clusters import ComponentClusters
from engine.scene_analysis.survey.components import MeshComponents, compact_labels
from engine.scene_analysis.survey.contacts import Contacts, bridge_gaps, find_contacts
from engine.scene_analysis.survey.nodes import NO_NODE, HierarchyLevel, find_single_object_nodes
from engine.scene_analysis.survey.space import SceneSpace

FIRM_CONTACT_FRACTION = 0.04  # of the smaller object's area: a sofa and its arm, not a chair and a table
# In story heights.
MIN_SUPPORT_LENGTH = 0.12  # of a surface that supports separate objects; a saucer belongs to its cup
MIN_HANGING_HEIGHT = 0.85
MAX_GROUND_GAP = 0.03
MAX_FRAGMENT_DIAGONAL = 0.04


def group_components(
    components: MeshComponents,
    is_movable: Array,
    ground: Array,
    on_wall: Array,
    levels: Sequence[HierarchyLevel],
    space: SceneSpace,
    rng: np.random.Generator,
) -> Array:
    """(N,) the group index of each component, or -1 where `is_movable` is False.

    `ground` is the z of the floor under each component, and `on_wall` marks those that a wall may support.
    """
    contacts = find_contacts(components, is_movable, space.story_height, rng)
    grouper = _ComponentGrouper(components, contacts, ground, space)
    grouper.merge_by_hierarchy(levels, is_movable)
    # Most reliable contacts first, so that a chair is free-standing before its table contact is evaluated.
    grouper.merge_covering_contacts()
    grouper.merge_lateral_contacts()
    grouper.merge_covering_contacts()
    resting = grouper.merge_stacked_contacts()
    group = grouper.clusters.compute_labels()

    extents = components.merge_by_label(group)
    is_grounded = components.low[:, 2] - ground < MAX_GROUND_GAP * space.story_height
    is_supported = np.bincount(group, is_grounded | on_wall | grouper.is_hanging(components.high)) > 0
    is_unsupported = ~is_supported | (extents.diagonal < MAX_FRAGMENT_DIAGONAL * space.story_height)
    upper, lower = group[resting].T
    is_unsupported[upper[upper != lower]] = False
    # A table top must merge with its pedestal, not with a glass that stands on it.
    is_excluded = np.isin(np.arange(len(is_unsupported)), upper[(upper != lower) & is_unsupported[lower]])
    group = bridge_gaps(contacts, group, is_unsupported, is_excluded)
    group[is_movable] = compact_labels(group[is_movable])
    return np.where(is_movable, group, -1)


class _ComponentGrouper:
    def __init__(
        self, components: MeshComponents, contacts: Contacts, ground: Array, space: SceneSpace
    ) -> None:
        self.clusters = ComponentClusters(components, contacts, ground, space.story_height)
        self._components, self._contacts, self._space = components, contacts, space
        self._complete_roots: set[int] = set()  # roots of clusters that contain a named, free-standing object
        swap = components.low[contacts.first, 2] < components.low[contacts.second, 2]
        self._upper = np.where(swap, contacts.second, contacts.first)
        self._lower = np.where(swap, contacts.first, contacts.second)
        self._tolerance = 2 * contacts.cell_size
        self._is_stacked = contacts.patch.high[:, 2] <= components.low[self._upper, 2] + self._tolerance

    def is_hanging(self, high: Array) -> Array:
        """Whether boxes with (..., 3) upper corners reach the mounting height of curtains and lamps."""
        return (high[..., 2] > self._space.interpolate_height(MIN_HANGING_HEIGHT)) & (
            self._space.kind != "open"
        )

    def merge_by_hierarchy(self, levels: Sequence[HierarchyLevel], is_movable: Array) -> None:
        """Merges the components of each highest node that is one object."""
        clusters, part = self.clusters, self._components.part
        is_unassigned = is_movable.copy()
        for depth, level in enumerate(levels):
            node = np.where(
                is_unassigned,
                find_single_object_nodes(level, self._components, self._contacts, is_movable),
                NO_NODE,
            )
            for members in _group_indices_by_label(node):
                children = (
                    levels[depth + 1].part_node_indices[part[members]] if depth + 1 < len(levels) else None
                )
                if (
                    children is not None
                    and sum(
                        clusters.is_free_standing(members[child_indices])
                        for child_indices in _group_indices_by_label(children)
                    )
                    > 1
                ):
                    continue  # a dining set
                root = int(members[0])
                for component in members.tolist():
                    clusters.merge_roots(root, component)
                is_unassigned[members] = False
                if level.names[node[root]] and clusters.is_free_standing(root):
                    self._complete_roots.add(root)

    def merge_lateral_contacts(self) -> None:
        """Merges components that touch laterally or interpenetrate, by descending contact fraction."""
        area = self._components.area
        contact_fraction = self._contacts.patch.area / (
            np.minimum(area[self._upper], area[self._lower]) + self._tolerance**2
        )
        for contact, upper, lower in self._iterate_unmerged_contacts(~self._is_stacked, -contact_fraction):
            if not self._is_incidental_contact(contact, upper, lower):
                self._merge_clusters(upper, lower)

    def merge_covering_contacts(self) -> None:
        """Merges tops with their legs and backs with their seats, from the ground up."""
        for contact, upper, lower in self._iterate_unmerged_contacts(
            self._is_stacked, self._components.low[self._lower, 2]
        ):
            covers = (
                self.clusters.measure_footprint(upper)[1] >= 0.65 * self.clusters.measure_footprint(lower)[1]
            )
            if covers and not self._is_incidental_contact(contact, upper, lower):
                self._merge_clusters(upper, lower)

    def merge_stacked_contacts(self) -> Array:
        """Merges the other stacked components from the top down. Returns (N, 2) (resting, support) pairs."""
        resting = []
        downward = -self._contacts.patch.low[:, 2]
        for contact, upper, lower in self._iterate_unmerged_contacts(self._is_stacked, downward):
            if self._is_resting_on(contact, upper, lower):
                resting.append((upper, lower))
            elif not self._is_incidental_contact(contact, upper, lower):
                self._merge_clusters(upper, lower)
        return np.array(resting, int).reshape(-1, 2)

    def _iterate_unmerged_contacts(self, selection: Array, rank: Array) -> Iterator[tuple[int, int, int]]:
        """The selected contacts in order of rank, with the roots of their two sides while those differ."""
        contact_indices = np.flatnonzero(selection)
        contact_indices = contact_indices[np.argsort(rank[contact_indices], kind="stable")]
        find_root = self.clusters.find_root
        for contact, upper, lower in np.column_stack(
            [contact_indices, self._upper[contact_indices], self._lower[contact_indices]]
        ).tolist():
            if find_root(upper) != find_root(lower):
                yield contact, find_root(upper), find_root(lower)

    def _merge_clusters(self, upper: int, lower: int) -> None:
        self.clusters.merge_roots(lower, upper)
        if upper in self._complete_roots:
            self._complete_roots.add(lower)

    def _is_incidental_contact(self, contact: int, upper: int, lower: int) -> bool:
        clusters = self.clusters
        if upper in self._complete_roots and lower in self._complete_roots:
            return True
        if self._contacts.span_area[contact] > FIRM_CONTACT_FRACTION * min(
            clusters.area[upper], clusters.area[lower]
        ):
            return False
        if clusters.is_free_standing(upper):
            return clusters.is_free_standing(lower) or bool(self.is_hanging(clusters.high[lower]))
        return (
            bool(self.is_hanging(clusters.high[upper]))
            and not self._is_stacked[contact]
            and clusters.is_free_standing(lower)
        )

    def _is_resting_on(self, contact: int, upper: int, lower: int) -> bool:
        clusters = self.clusters
        if clusters.low[upper, 2] < self._contacts.patch.low[contact, 2] - self._tolerance:
            return False
        if self.is_hanging(clusters.high[upper]) and not clusters.is_free_standing(
            lower
        ):  # a lamp's cord on its shade
            return False
        length = clusters.measure_footprint(upper)[1]
        width, support_length = clusters.measure_footprint(lower)
        return bool(
            support_length > MIN_SUPPORT_LENGTH * self._space.story_height
            and length < max(0.7 * width, 0.4 * support_length)
        )


def _group_indices_by_label(labels: Array) -> list[Array]:
    """The indices that share each label that is not negative."""
    order = np.argsort(labels, kind="stable")[np.count_nonzero(labels < 0) :]
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []
