"""Groups of outdoor objects."""

from assets_manifest.builtin.footprint import Footprint, GroundPose
from assets_manifest.builtin.kit.sampling import sample_bernoulli, sample_choice, sample_permutation
from assets_manifest.builtin.model import Model
from assets_manifest.builtin.outdoor.site import Site, create_region

TABLETOP_FAMILIES = ("teapot", "mug", "fruit bowl", "flowers", "small plant")


def add_table_and_chairs(site: Site, pose: GroundPose, table: Model, chair: Model, seat_count: int) -> None:
    if not (placed := site.place_model(table, pose)):
        return
    if sample_bernoulli(site.rng, 0.7):
        site.place_on_top(placed, site.get_model(sample_choice(site.rng, TABLETOP_FAMILIES)))
    for side in (0, 180, 90, 270)[:seat_count]:
        distance = (table.size[0] + chair.size[1]) / 2 + site.rng.uniform(0.12, 0.3)
        site.place_model(
            chair,
            pose.apply_offset(yaw_degrees=side).apply_offset(0, distance, site.rng.uniform(-18, 18)),
            0.6,
        )
    site.reserve_footprint(create_region(pose, 2.8, 2.8))


def add_bench_and_bin(site: Site, pose: GroundPose, bench: Model, litter_bin: Model) -> None:
    if site.place_model(bench, pose):
        if sample_bernoulli(site.rng, 0.55):
            site.place_model(
                litter_bin, pose.apply_offset(sample_choice(site.rng, (-1, 1)) * (bench.size[0] / 2 + 0.9))
            )
        site.reserve_footprint(create_region(pose.apply_offset(y=-0.4), bench.size[0] + 0.8, 1.8))


def add_road_works(site: Site, pose: GroundPose) -> None:
    cone = site.get_model("traffic cone")
    for corner in sample_permutation(site.rng, (0, 90, 180, 270))[:3]:
        site.place_model(
            cone, pose.apply_offset(yaw_degrees=corner).apply_offset(0.65, 0.65, site.rng.uniform(0, 90)), 0.5
        )


def scatter_families(
    site: Site, family_names: list[str], region: Footprint, margin: float, yaw_degrees: float | None = None
) -> None:
    for name in family_names:
        site.place_randomly(site.get_model(name), region, margin, yaw_degrees)
