"""A CSCR model: an ILM for the first tips, then GBCM, agents or both to correct them."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from edgewalk.baselines.gbcm import correct_tip
from edgewalk.cscr.lesions import SIDES, Finding, find_with_anchors, find_with_maps
from edgewalk.models.model import Model
from edgewalk.networks.blocks import device_of
from edgewalk.networks.ilm import AnchorIlm, DenseIlm
from edgewalk.networks.q_networks import QNetwork, patch_encoder
from edgewalk.rl.key_points import WINDOW, KeyPointSearch, settled
from edgewalk.rl.rollout import rollout
from edgewalk.settings.cscr import CscrModelSettings


class CscrModel(Model[CscrModelSettings]):
    task = "cscr"
    settings_type = CscrModelSettings

    def __init__(self, settings: CscrModelSettings) -> None:
        super().__init__(settings)
        ilm, agent = settings.ilm, settings.agent
        # Each network starts from the same random state, whichever others are built beside it.
        with torch.random.fork_rng([]):
            self.ilm = AnchorIlm(ilm.backbone, ilm.channels) if ilm.backbone else DenseIlm(ilm.widths)
        self.agents = nn.ModuleDict()
        if agent:
            self.rules = agent.rules
            for name in ("both",) if agent.shared else SIDES:
                body = patch_encoder(4, self.rules.patch, agent.width)
                self.agents[name] = QNetwork(body, 8 * agent.width, len(self.rules.moves), agent.dueling)

    def locate(self, image: np.ndarray) -> Finding:
        if isinstance(self.ilm, AnchorIlm):
            return find_with_anchors(self.ilm, image, self.settings.ilm.input[0])
        return find_with_maps(self.ilm, image)

    def find(self, images: Sequence[np.ndarray], correct: bool = True) -> list[Finding]:
        """Lesions in prepared scans. With `correct=False` the tips are the ILM's own."""
        findings = [self.locate(image) for image in images]
        for finding in findings:
            finding.starts = finding.tips.copy()
        for side, name in enumerate(SIDES if correct else ()):
            located = [
                (image, one) for image, one in zip(images, findings, strict=True) if np.isfinite(one.tips[side, 0])
            ]
            if gbcm := self.settings.gbcm:
                for image, finding in located:
                    finding.tips[side] = correct_tip(image, finding.tips[side], side, gbcm.threshold, gbcm.patch)
            if self.agents and located:
                self._correct(self.agents["both" if "both" in self.agents else name], located, side)
        return findings

    def _correct(self, agent: nn.Module, located: list[tuple[np.ndarray, Finding]], side: int) -> None:
        mirror = -1 if side else 1
        cuts = [
            cv2.getRectSubPix(image, (WINDOW, WINDOW), one.tips[side].round().tolist())[:, ::mirror]
            for image, one in located
        ]
        windows = torch.from_numpy(np.stack(cuts)).to(device_of(self))
        scenes = torch.arange(len(cuts), device=windows.device)
        paths, lengths = self.walk(agent, windows, scenes, torch.zeros(len(cuts), 2, device=windows.device))
        for (image, finding), path, steps in zip(located, paths.cpu().numpy(), lengths.tolist(), strict=True):
            finding.starts[side] = finding.tips[side]
            walked = finding.starts[side] + (path[: steps + 1] - WINDOW // 2) * (mirror, 1)
            finding.paths[side] = walked.clip(0, np.array(image.shape[::-1]) - 1)
            finding.tips[side] = finding.paths[side][-1]

    def walk(self, agent: nn.Module, windows: Tensor, scenes: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """Paths in the windows' pixels, and their lengths."""
        world = KeyPointSearch(self.rules, windows)
        walks = rollout(agent, world, world.start(scenes, offsets), stop=None if self.rules.can_stop else settled)
        return world.position(walks.states), walks.lengths
