"""Optical flow networks. torch is imported on construction, so the driver can import this module."""

from abc import abstractmethod
from typing import Any

from engine.arrays import Array
from engine.errors import DatagenError
from engine.models.flow import FlowModel


class _Network(FlowModel):
    def __init__(self, name: str, network: Any) -> None:
        import torch

        super().__init__(name)
        self._device = "cuda" if torch.cuda.is_available() else "cpu"
        self._network = network.eval().requires_grad_(False).to(self._device)

    def _estimate_padded_flow(self, first: Array, second: Array) -> Array:
        import torch

        batches = (
            torch.from_numpy(image).to(self._device).permute(2, 0, 1)[None] for image in (first, second)
        )
        flows = self._forward(*(batch.float() for batch in batches))
        return flows[0].permute(1, 2, 0).float().cpu().numpy()

    @abstractmethod
    def _forward(self, first: Any, second: Any) -> Any:
        """Takes (1, 3, height, width) tensors in [0, 255]. Returns (1, 2, height, width)."""


class Raft(_Network):
    def __init__(self, name: str) -> None:
        from torchvision.models.optical_flow import Raft_Large_Weights, raft_large

        weights = Raft_Large_Weights.C_T_SKHT_V2
        try:
            network = raft_large(weights=weights, progress=False)
        except OSError as error:
            raise DatagenError(
                f"{weights.url} cannot be fetched ({error}). The opencv flow needs no weights"
            ) from None
        super().__init__(name, network)

    def _forward(self, first: Any, second: Any) -> Any:
        return self._network(first / 127.5 - 1, second / 127.5 - 1)[-1]


class UniMatch(_Network):
    """The variant that MotionEdit trains with: gmflow-scale2-regrefine6."""

    def __init__(self, checkpoint: str) -> None:
        import torch
        from unimatch.unimatch import UniMatch as Network

        network = Network(num_scales=2, upsample_factor=4, reg_refine=True, task="flow")
        try:
            network.load_state_dict(torch.load(checkpoint, map_location="cpu", weights_only=True)["model"])
        except Exception:  # noqa: BLE001 - torch raises many types for an invalid checkpoint
            raise DatagenError(
                "it is not a complete gmflow-scale2-regrefine6 checkpoint of UniMatch"
            ) from None
        super().__init__(checkpoint, network)

    def _forward(self, first: Any, second: Any) -> Any:
        return self._network(
            first,
            second,
            attn_type="swin",
            attn_splits_list=[2, 8],
            corr_radius_list=[-1, 4],
            prop_radius_list=[-1, 1],
            num_reg_refine=6,
            task="flow",
        )["flow_preds"][-1]
