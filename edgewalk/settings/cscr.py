"""Settings of the CSCR task: `conf/cscr/`, and the part of it that a trained model keeps."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from edgewalk.settings.base import Count, NotNegative, Settings, Share, Switch, Widths, must_be
from edgewalk.settings.stages import DQNSettings, StageSettings

BackboneName = Literal["resnet18", "resnet34", "resnet50", "mobilenet_v1", "mobilenet_v2"]
SHORT_NAMES: dict[BackboneName | None, str] = {
    None: "Dense",
    "resnet18": "R18",
    "resnet34": "R34",
    "resnet50": "R50",
    "mobilenet_v1": "MV1",
    "mobilenet_v2": "MV2",
}

# Whole cells of the dense ILM's maps, and at least one cell of a backbone's coarsest level.
ImageSide = Annotated[int, Field(strict=True, ge=32, multiple_of=4)]
ImageSize = Annotated[tuple[ImageSide, ImageSide], must_be("[width,height], each a multiple of 4 and at least 32")]


class TrainAndValidation(Settings):
    train: Count
    val: Count


class ValidationAndTest(Settings):
    val: Count
    test: Count


class IlmSettings(StageSettings):
    """The initial location module, which gives the first tips."""

    backbone: BackboneName | None
    """Of the paper's anchor detector. None is the default, dense ILM."""
    widths: Widths
    """Dense ILM: channels at each level of its U-Net."""
    crop: ImageSize
    """Dense ILM: the size of its training crops, in scan pixels."""
    fine_maps: Switch = False
    """Dense ILM: a second head, for a finer outline, for holes in the retina and for which way up the scan is."""
    channels: Annotated[int, Field(strict=True, ge=4, multiple_of=4), must_be("a multiple of 4")]
    """Anchor ILM: of its feature pyramid."""
    input: ImageSize
    """Anchor ILM: the size that scans are resized to."""
    samples: TrainAndValidation
    """In an epoch where `steps` is None, and in a validation."""


class GbcmSettings(Settings):
    """Gradient-based correction, the paper's non-learning rival."""

    threshold: NotNegative
    """T: the rise in grey level that marks the pocket's floor."""
    patch: Count
    """P: pixels a side of the patch that is searched."""


class KeyPointRules(Settings):
    """The key-point agents' environment. Distances are in scan pixels."""

    # The Q network pools it eight times smaller, and a patch twice as wide must fit in a scene.
    patch: Annotated[int, Field(strict=True, ge=8, le=72), must_be("a whole number from 8 to 72")]
    """Pixels a side of what the agent sees."""
    strides: Annotated[
        tuple[tuple[Count, Count], ...], Field(min_length=1), must_be("a list of [across,down] pairs, such as [[1,1]]")
    ]
    """The sizes of steps. Each pair gives four actions."""
    can_stop: Switch
    """Add a stop action; a step back to the last place then also stops."""
    view: Literal["history", "context"]
    """`history` is patches at the last four places. `context` is a near and a wide patch, and the way walked."""
    start_spread: Annotated[tuple[NotNegative, NotNegative], must_be("[x,y] in pixels, or null")] | None
    """The typical error of a first guess, for training starts. None uses the paper's offsets."""
    step_cost: NotNegative
    """The charge for each pixel moved."""
    training_steps: Count
    """The longest episode in training."""
    test_steps: Count
    """The longest episode afterwards."""

    @property
    def moves(self) -> list[tuple[int, int]]:
        """Each action's (x, y) move."""
        moves = [move for x, y in self.strides for move in ((0, -y), (0, y), (-x, 0), (x, 0))]
        if self.can_stop:
            moves.append((0, 0))
        return moves


class KeyPointAgentSettings(DQNSettings):
    steps: Count
    shared: Switch
    """One network for both sides, which sees the right side mirrored."""
    rules: KeyPointRules
    scenes: TrainAndValidation
    """Tips to learn on, and to validate on."""


class CscrModelSettings(Settings):
    """What `model.json` holds."""

    denoise: Switch
    standard_height: Switch = False
    ilm: IlmSettings
    gbcm: GbcmSettings | None
    agent: KeyPointAgentSettings | None

    @property
    def system_name(self) -> str:
        """As the paper names its systems: R18-Base, R18-DuelDDQN, R18-T30-P9-DQN."""
        corrections = []
        if self.gbcm:
            corrections.append(f"T{self.gbcm.threshold}-P{self.gbcm.patch}")
        if self.agent:
            learner = "DDQN" if self.agent.double else "DQN"
            corrections.append(f"Duel{learner}" if self.agent.dueling else learner)
        return "-".join([SHORT_NAMES[self.ilm.backbone], *(corrections or ["Base"])])


class CscrSettings(Settings):
    drawn_retinas: Annotated[int, Field(strict=True, ge=2), must_be("a whole number of at least 2")]
    """Simulated normal scans, where no data is named. One trains, and it takes another to score on."""
    denoise: Switch
    """Run BM3D on every scan, as the paper does."""
    standard_height: Switch = False
    """Bring every scan to the same proportions, whatever the device's. Otherwise each keeps its own."""
    complications: Switch = False
    """Also train on turbid fluid, large detachments of the epithelium, deep shadows and coarse sampling."""
    real_share: Share
    """Of samples, where there are real scans. The others are simulated."""
    lesions_aside: Share
    """Of the training folds' patients with a lesion, kept for validation."""
    simulated_scans: ValidationAndTest
    """Simulated lesions to score on."""
    ilm: IlmSettings
    gbcm: Switch
    """Correct the ILM's tips with GBCM, before any agent."""
    gbcm_settings: dict[BackboneName, GbcmSettings]
    """As published for each backbone. The dense ILM takes ResNet-18's."""
    agents: Switch
    """Correct the tips with agents."""
    agent: KeyPointAgentSettings
    quick_steps: dict[BackboneName, Count] | None = None
    """The `paper` preset's ILM steps for each backbone at `budget=quick`."""

    @model_validator(mode="after")
    def _gbcm_has_settings(self) -> Self:
        if self.gbcm and self.gbcm_backbone not in self.gbcm_settings:
            raise ValueError(f"gbcm_settings.{self.gbcm_backbone} is missing, and cscr.gbcm=true needs it")
        return self

    @property
    def gbcm_backbone(self) -> BackboneName:
        """The entry of `gbcm_settings` that applies."""
        return self.ilm.backbone or "resnet18"

    def for_model(self) -> CscrModelSettings:
        """Pick the settings of the parts that are switched on."""
        return CscrModelSettings(
            denoise=self.denoise,
            standard_height=self.standard_height,
            ilm=self.ilm,
            gbcm=self.gbcm_settings[self.gbcm_backbone] if self.gbcm else None,
            agent=self.agent if self.agents else None,
        )
