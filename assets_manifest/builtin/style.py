"""The palette of materials that gives one scene's furniture a consistent style."""

from dataclasses import dataclass

from assets_manifest.builtin.kit import finishes
from assets_manifest.builtin.kit.finishes import Swatch
from assets_manifest.builtin.kit.material import Material
from assets_manifest.builtin.kit.sampling import Rng, sample_bernoulli, sample_choice, sample_permutation


@dataclass(frozen=True)
class Style:
    wood: Material
    metal: Material
    paint: Material
    worktop: Material
    neutral: Swatch
    accents: tuple[Swatch, ...]
    classic: bool  # panelled doors, knobs and turned legs, rather than flat fronts and thin legs

    @classmethod
    def sample_style(cls, rng: Rng) -> "Style":
        return cls(
            wood=sample_choice(rng, finishes.WOODS),
            metal=sample_choice(rng, (finishes.STEEL, finishes.BRASS, finishes.BLACK, finishes.BLACK)),
            paint=finishes.create_paint_material(
                finishes.WHITE_SWATCH if sample_bernoulli(rng, 0.5) else sample_choice(rng, CABINET_COLORS)
            ),
            worktop=sample_choice(
                rng, (finishes.MARBLE, finishes.GRANITE, finishes.WOODS[1], finishes.WOODS[2])
            ),
            neutral=sample_choice(rng, finishes.NEUTRAL_SWATCHES),
            accents=tuple(sample_permutation(rng, finishes.COLORS)[:3]),
            classic=sample_bernoulli(rng, 0.4),
        )

    def sample_color(self, rng: Rng, neutral_probability: float = 0.4) -> Swatch:
        return (
            self.neutral if sample_bernoulli(rng, neutral_probability) else sample_choice(rng, self.accents)
        )

    def sample_upholstery(self, rng: Rng) -> Material:
        return (
            sample_choice(rng, finishes.LEATHERS)
            if sample_bernoulli(rng, 0.18)
            else finishes.create_fabric_material(self.sample_color(rng, 0.5))
        )

    def sample_carcass_material(self, rng: Rng) -> Material:
        """Samples the body material of a cupboard, a shelf or a desk."""
        return self.wood if sample_bernoulli(rng, 0.62) else self.paint


CABINET_COLORS: tuple[Swatch, ...] = (
    ("dark blue", "#2f4261"),
    ("green", "#5f7f62"),
    ("grey", "#909395"),
    ("dark grey", "#484b4f"),
    ("cream", "#e4dac2"),
    ("light blue", "#9db8cb"),
)
