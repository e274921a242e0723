"""A CSCR model: an ILM for the first tips, then GBCM, agents or both to correct them."""

from collections.abc import Sequence

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from edgewalk.baselines.gbcm import correct_tip
from edgewalk.cscr.finding import SIDES, Finding
from edgewalk.cscr.locating import clip_to_image, find_with_anchors, find_with_maps
from edgewalk.imaging.oct.bscans import BScan
from edgewalk.imaging.oct.lesions import LEFT, RIGHT
from edgewalk.imaging.oct.proportions import at_standard_height
from edgewalk.models.model import Model
from edgewalk.networks.blocks import device_of
from edgewalk.networks.ilm import AnchorIlm, DenseIlm
from edgewalk.networks.q_networks import QNetwork, patch_encoder
from edgewalk.rl.key_points import WINDOW, KeyPointSearch, settled
from edgewalk.rl.rollout import rollout
from edgewalk.settings.cscr import CscrModelSettings

SHARED_AGENT = "both"  # names the agent that serves either side; otherwise each is named after its side
TALLEST_AS_IT_IS = 4  # height over width; in a taller scan, even a model that keeps proportions would miss lesions
OBSERVED_LAYERS = 4  # the last four patches; or a near patch, a wide one and the way walked in x and y


class CscrModel(Model[CscrModelSettings]):
    task = "cscr"
    settings_type = CscrModelSettings

    def __init__(self, settings: CscrModelSettings) -> None:
        super().__init__(settings)
        ilm = settings.ilm
        # Each network starts from the same random state, whichever others are built beside it.
        with torch.random.fork_rng([]):
            self.ilm = AnchorIlm(ilm.backbone, ilm.channels) if ilm.backbone else DenseIlm(ilm.widths, ilm.fine_maps)
        self.agents = nn.ModuleDict()
        if agent := settings.agent:
            self.rules = agent.rules
            names = [SHARED_AGENT] if agent.shared else SIDES
            for name in names:
                body = patch_encoder(OBSERVED_LAYERS, self.rules.patch, agent.width)
                self.agents[name] = QNetwork(body, 8 * agent.width, len(self.rules.moves), agent.dueling)

    def as_input(self, scan: BScan, picture: np.ndarray) -> BScan:
        """Give a picture's scan the proportions that this model learned on."""
        is_cube_scan = scan.box.height > TALLEST_AS_IT_IS * scan.box.width
        return at_standard_height(scan, picture) if self.settings.standard_height or is_cube_scan else scan

    def locate(self, image: np.ndarray) -> Finding:
        """Find a prepared scan's lesion with the ILM alone. Of a scan that is upside down, it finds only that."""
        if isinstance(self.ilm, AnchorIlm):
            width, _ = self.settings.ilm.input
            return find_with_anchors(self.ilm, image, width)
        return find_with_maps(self.ilm, image)

    def find(self, images: Sequence[np.ndarray], correct: bool = True) -> list[Finding]:
        """Find the lesions in prepared scans. With `correct=False` the tips are the ILM's own."""
        findings = [self.locate(image) for image in images]
        upright = list(images)
        turned = [index for index, finding in enumerate(findings) if finding.is_upside_down]
        for index in turned:
            upright[index] = cv2.flip(images[index], 0)
            findings[index] = self.locate(upright[index])
            findings[index].is_upside_down = True
        for finding in findings:
            finding.starts = finding.tips.copy()
        if correct:
            for side in (LEFT, RIGHT):
                with_tip = [index for index, finding in enumerate(findings) if finding.has_tip(side)]
                self._correct([upright[index] for index in with_tip], [findings[index] for index in with_tip], side)
        for index in turned:
            findings[index].turn_over(len(images[index]))
        return findings

    def settle(self, image: np.ndarray, tip: np.ndarray, side: int) -> np.ndarray:
        """Correct one tip of an upright prepared scan from where a user has put it. Returns the path, from there on."""
        finding = Finding(found=True)
        finding.tips[side] = tip
        self._correct([image], [finding], side)
        return np.vstack([tip, finding.paths[side], finding.tips[side]])

    def walk(self, agent: nn.Module, windows: Tensor, scenes: Tensor, offsets: Tensor) -> tuple[Tensor, Tensor]:
        """Let an agent search from offsets to the windows' centres. Returns paths in their pixels, and step counts."""
        env = KeyPointSearch(self.rules, windows)
        stop = None if self.rules.can_stop else settled
        walks = rollout(agent, env, env.start(scenes, offsets), stop=stop)
        return env.position(walks.states), walks.lengths

    def _correct(self, images: list[np.ndarray], findings: list[Finding], side: int) -> None:
        """Move one side's tips in place: by GBCM first, then by the agent."""
        if gbcm := self.settings.gbcm:
            for image, finding in zip(images, findings, strict=True):
                finding.tips[side] = correct_tip(image, finding.tips[side], side, gbcm.threshold, gbcm.patch)
        if self.agents and findings:
            self._correct_with_agent(images, findings, side)

    def _correct_with_agent(self, images: list[np.ndarray], findings: list[Finding], side: int) -> None:
        agent = self.agents[SHARED_AGENT if SHARED_AGENT in self.agents else SIDES[side]]
        x_direction = -1 if side == RIGHT else 1  # an agent sees a right tip mirrored, as if it were a left one
        windows = []
        for image, finding in zip(images, findings, strict=True):
            window = cv2.getRectSubPix(image, (WINDOW, WINDOW), finding.tips[side].round().tolist())
            windows.append(window[:, ::x_direction])

        device = device_of(self)
        paths, step_counts = self.walk(
            agent,
            windows=torch.from_numpy(np.stack(windows)).to(device),
            scenes=torch.arange(len(windows), device=device),
            offsets=torch.zeros(len(windows), 2, device=device),
        )

        for image, finding, path, steps in zip(
            images, findings, paths.cpu().numpy(), step_counts.tolist(), strict=True
        ):
            from_start = (path[: steps + 1] - WINDOW // 2) * (x_direction, 1)
            finding.starts[side] = finding.tips[side]
            finding.paths[side] = clip_to_image(finding.starts[side] + from_start, image)
            finding.tips[side] = finding.paths[side][-1]
