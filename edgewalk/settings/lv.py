"""Settings of the LV task: `conf/lv/`, and the part of it that a trained model keeps."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self, get_args

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from edgewalk.errors import InputError
from edgewalk.settings.base import (
    Count,
    CountOrZero,
    NotNegative,
    Number,
    Positive,
    Settings,
    Share,
    Switch,
    Widths,
    distinct,
    must_be,
)
from edgewalk.settings.stages import DQNSettings, StageSettings

TRACER = "tracer"  # the `model` that is First-P-Net with its agent; all others are baselines
Architecture = Literal["compact", "first_p_net", "unet", "unetplusplus", "attention_unet", "fcn8s", "mean_shape"]
RewardTerm = Literal["Rd", "Re", "Rp"]
AGENT_FEATURES = 8  # channels of the compact First-P-Net that the radial agent sees

# The fewest and most widths that an architecture can use, where it cannot use any number.
WIDTH_COUNTS = {"first_p_net": (1, 1), "unet": (1, 5), "unetplusplus": (2, 5), "fcn8s": (3, 8), "mean_shape": (0, 0)}
ANY_WIDTH_COUNT = (1, 8)
# The radial agent reads region maps and features; the paper's needs only an edge map.
ARCHITECTURES_BY_WALK = {"radial": ("compact",), "grid": ("compact", "first_p_net")}

ImageSide = Annotated[int, Field(strict=True, ge=16), must_be("a whole number of at least 16")]
Rays = Annotated[int, Field(strict=True, ge=4), must_be("a whole number of at least 4")]
Moves = Annotated[tuple[Number, ...], Field(min_length=1), must_be("a list of numbers, such as [-1.6,0,1.6]")]


class CropSettings(Settings):
    size: ImageSide
    """Pixels a side."""
    located: Switch
    """Also learn crops as inexact as the locator's, not only the paper's exact ones."""


class SegmenterSettings(StageSettings):
    """What the locator and the networks that read crops share."""

    views: Annotated[int, Field(strict=True, ge=1, le=4), must_be("1, 2, 3 or 4")]
    """Flipped copies of each image, whose answers are averaged."""
    augment: Switch
    pooled_dice: Switch
    """Take the Dice loss over a whole batch, so that empty slices are not all-or-nothing."""
    basal_repeats: Count = 1
    """How often the slices on both sides of the base are shown, for each showing of the others."""


class LocatorSettings(SegmenterSettings):
    widths: Widths
    """Channels at each level of its U-Net."""
    pixel_mm: Positive
    """The resolution at which it reads slices."""
    patch: ImageSide
    """Pixels a side of its window round the heart."""
    small_hearts: Share = 0
    """The share of its patches in which the heart is shrunk to a child's size."""
    far_phase: Switch = False
    """Also show it the same slices at the other end of the beat. A ventricle shrinks while an atrium fills."""

    @property
    def phases_shown(self) -> int:
        return 1 + self.far_phase


class NetworkSettings(SegmenterSettings):
    """First-P-Net, or a baseline in its place."""

    architecture: Architecture
    widths: Annotated[tuple[Count, ...], must_be("a list of channel counts, such as [16,32,64]")]
    """Channels at each level."""
    step_share: Positive | None = None
    """Of a baseline: the share of First-P-Net's steps that it was given."""

    @model_validator(mode="after")
    def _widths_suit_the_architecture(self) -> Self:
        fewest, most = WIDTH_COUNTS.get(self.architecture, ANY_WIDTH_COUNT)
        if not fewest <= len(self.widths) <= most:
            count = str(most) if fewest == most else f"{fewest} to {most}"
            raise ValueError(f"widths has {len(self.widths)} entries, and {self.architecture} takes {count}")
        if self.architecture == "attention_unet" and 1 in self.widths[:-1]:
            raise ValueError("widths must be at least 2, as the attention gates halve them")
        return self


class BaselineSettings(Settings):
    """Where a baseline differs from `lv.network`: its steps, its widths and any other key."""

    model_config = ConfigDict(extra="allow")  # checked as `NetworkSettings`, once merged

    step_share: Positive
    """Its steps as a share of First-P-Net's, so that it trains for as long as First-P-Net and the agent together."""


class RadialRules(Settings):
    """The default agent's environment. Radii and moves count samples along a ray."""

    rays: Rays
    """Steps in a lap."""
    lead_in: CountOrZero
    """Steps before the lap that counts, in which a poor first point is left behind."""
    moves: Moves
    """The actions: how far out each one moves."""
    features: Switch
    """Show the agent First-P-Net's features beside its maps."""
    sub_pixel: Switch
    """False rounds the contour to whole pixels."""
    bend_penalty: NotNegative
    """The charge for each sample by which a move differs from the last."""


class GridRules(Settings):
    """The paper's environment. Distances are always in pixels of the 368 crop, whatever size the images have."""

    layers: Annotated[
        str, Field(pattern="^[SCGP]*$"), AfterValidator(distinct), must_be("some of the letters SCGP, each once")
    ]
    """Beside grey: Sobel, the edge map Close up, the Global edge map, Past points."""
    rewards: Annotated[
        tuple[RewardTerm, ...],
        Field(min_length=1),
        AfterValidator(distinct),
        must_be(f"a list of some of {', '.join(get_args(RewardTerm))}, each once"),
    ]
    """Rd pays for a gain in IoU and Re for nearness to the edge; Rp charges for huddling."""
    # Under 17, Next-P-Net's last stride meets a 1x1 map, where bfloat16 gradients on a CPU are wrong.
    patch: Annotated[int, Field(strict=True, ge=17), must_be("a whole number of at least 17")]
    """Samples across the 51-pixel window."""
    stride: Count
    """The length of a step along each axis."""
    homing_stride: Count
    """The same, within `homing_radius` of the first point."""
    homing_after: CountOrZero
    """Steps before the agent may shorten its stride or close the contour."""
    homing_radius: NotNegative
    closing_radius: NotNegative
    """Within this of the first point, the contour is closed."""
    max_steps: Count
    signed_iou: Switch = False
    """Rd counts the IoU of an anticlockwise polygon as negative, so that only one way round pays."""
    # A state holds the areas of no older polygons.
    iou_span: Annotated[int, Field(strict=True, ge=1, le=5), must_be("a whole number from 1 to 5")] = 5
    """Rd compares the polygon with itself this many points ago. Over several, a step back among them still pays."""
    edge_weight: Positive = 1
    """Re is multiplied by this."""
    closing_area: NotNegative = 0
    """The least area that a walk must enclose to close, so that going out and back the same way is no contour."""
    bootstrap_closing: Switch = False
    """Learn from a closing step as if the walk went on, so that closing forfeits no later rewards."""


class TracerSettings(DQNSettings):
    """Next-P-Net. Without `steps`, an epoch is one episode for each training slice."""

    walk: Literal["radial", "grid"]
    """Which of the two sets of rules applies."""
    radial: RadialRules
    grid: GridRules
    test_epsilon: Share
    """The share of random actions after training."""
    scenes: Count | None
    """Augmented crops to learn in. None takes each training slice once."""
    validation_slices: Count | None
    """The most that are traced after each epoch."""


class RightVentricleSettings(Settings):
    """Where the right ventricle's agent differs from `lv.agent`. It walks on the locator's maps."""

    rays: Rays
    moves: Moves
    steps: Count

    def agent_like(self, agent: TracerSettings) -> TracerSettings:
        rules = agent.radial.replace(rays=self.rays, moves=self.moves, features=False, bend_penalty=0)
        return agent.replace(steps=self.steps, radial=rules.plain())


class Calibration(Settings):
    """What validation patients showed of the model's errors. Training fits it, for the EF's range."""

    base_softening: Positive
    """The locator's log odds that a slice at the base counts are divided by this."""
    outline_scales: Annotated[dict[str, Positive], Field(min_length=1)]
    """By convention: the spread of a reader's volume, for each unit of it that the networks are unsure of."""

    def outline_scale(self, convention: str | None) -> float:
        """A convention that had too few patients takes the widest."""
        return self.outline_scales.get(convention or "", max(self.outline_scales.values()))


class PinRules(Settings):
    """The pin agent's environment. Moves count samples along a ray."""

    rays: Rays
    moves: Moves
    """The actions: how far out each one moves, relative to the geometric control's curve."""
    start_every: Count
    """Rays between the starts of the walks that make a lap. Each goes twice as far, so that they overlap."""
    lead_in: CountOrZero
    """Steps of a walk before those that count."""

    @property
    def steps_a_walk(self) -> int:
        return self.lead_in + 2 * self.start_every


class PinSettings(DQNSettings):
    """The agent that retraces a contour through a user's pins."""

    rules: PinRules
    scenes: Count
    """Augmented crops to learn in."""
    alone: Switch = False
    """Train only this agent, and keep the other networks of `init` as they are."""


class LVModelSettings(Settings):
    """What `model.json` holds."""

    neighbours: Switch
    crop: CropSettings
    locator: LocatorSettings
    network: NetworkSettings
    agent: TracerSettings | None
    """None for a baseline."""
    walls: Switch
    """Whether the model also traces the epicardium."""
    right_ventricle: RightVentricleSettings | None = None
    """None for a model of the left ventricle alone."""
    conventions: tuple[str, ...] = ()
    """The ways of drawing that it learned, the default first. Empty where there was one, without a name."""
    calibration: Calibration | None = None
    """None for a model that gives no range."""
    pins: PinSettings | None = None
    """None for a model without a pin agent."""

    @property
    def convention_planes(self) -> int:
        return len(self.conventions[1:])

    @model_validator(mode="after")
    def _network_gives_what_the_agent_reads(self) -> Self:
        if self.agent is None:
            return self
        walk, architecture = self.agent.walk, self.network.architecture
        if architecture not in ARCHITECTURES_BY_WALK[walk]:
            allowed = " or ".join(ARCHITECTURES_BY_WALK[walk])
            raise ValueError(f"network.architecture={architecture} must be {allowed} for agent.walk={walk}")
        if self.pins and walk != "radial":
            raise ValueError(f"pins needs agent.walk=radial, not {walk}")
        if walk == "radial" and self.agent.radial.features and self.network.widths[0] < AGENT_FEATURES:
            raise ValueError(f"network.widths must start with at least {AGENT_FEATURES}, which the agent reads")
        return self


class LVSettings(Settings):
    phantoms: Count
    """Simulated patients, where no data is named."""
    train_patients: Count | None
    """Use only this many of the training patients."""
    folds: Annotated[int, Field(strict=True, ge=2), must_be("a whole number of at least 2")]
    """Of the small-data study, which a run joins by naming its `fold`."""
    fold_patients: Count
    neighbours: Switch
    """Show the networks the slices above and below."""
    crop: CropSettings
    locator: LocatorSettings
    network: NetworkSettings
    agent: TracerSettings
    baselines: dict[Architecture, BaselineSettings]
    right_ventricle: RightVentricleSettings | None = None
    """None leaves the right ventricle out."""
    calibrate: Switch = False
    """Fit the EF's range to the validation patients. Otherwise a model has none, or that of its first weights."""
    pins: PinSettings | None = None
    """None trains no agent to retrace through pins."""

    @model_validator(mode="after")
    def _baselines_are_networks(self) -> Self:
        for name in self.baselines:
            try:
                self._baseline_network(name)
            except InputError as error:
                raise ValueError(f"baselines.{name}.{error}") from None
        return self

    def _baseline_network(self, name: Architecture) -> NetworkSettings:
        baseline = self.baselines[name]
        network = self.network.replace(**baseline.plain() | {"architecture": name})
        if network.steps is None:
            return network
        return network.replace(steps=max(network.epochs, round(network.steps * baseline.step_share)))

    def for_model(self, model: str, has_walls: bool, conventions: Sequence[str] = ()) -> LVModelSettings:
        """Pick the settings of the tracer or of a baseline, for data with or without wall labels."""
        sections = {"neighbours", "crop", "locator", "network", "agent", "right_ventricle", "pins"}
        values = self.model_dump(mode="json", include=sections) | {"conventions": conventions}
        if model == TRACER:
            values["walls"] = has_walls and self.agent.walk != "grid"  # the paper's agent traces the cavity alone
        elif model in self.baselines:
            values |= {"network": self._baseline_network(model), "agent": None, "pins": None, "walls": has_walls}
        else:
            raise InputError(f"model={model} must be one of {TRACER}, {', '.join(self.baselines)}")
        try:
            return LVModelSettings.parse(values)
        except InputError as error:
            raise InputError(f"lv.{error}") from None
