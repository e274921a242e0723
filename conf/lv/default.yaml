phantoms: ${by_budget:6, 40, 100}
train_patients: null  # use only this many of the training patients
folds: 3              # with `fold`: the small-data study
fold_patients: 5
right_ventricle: null # see biventricular.yaml
calibrate: false      # fit the EF's range to the validation patients
neighbours: true      # show the networks the slices above and below

crop:
  size: ${by_budget:48, 64, 96}
  located: true       # also learn crops as inexact as the locator's

locator:
  widths: [16, 32, 64, 96, 128]
  pixel_mm: ${by_budget:3.5, 2.4, 1.75}
  patch: ${by_budget:48, 64, 96}
  views: ${by_budget:1, 2, 2}
  steps: ${by_budget:4, 900, 11000}
  epochs: ${by_budget:1, 3, 11}
  batch_size: 16
  optimiser: muon
  learning_rate: ${by_budget:0.004, 0.005, 0.003}
  weight_decay: 0.05
  anneal: true
  mixed_precision: true
  augment: true
  pooled_dice: true

network:
  architecture: compact
  widths: [16, 48, 64, 96, 128]
  views: ${by_budget:1, 2, 2}
  steps: ${by_budget:4, 900, 9000}
  epochs: ${by_budget:1, 3, 9}
  batch_size: 16
  optimiser: muon
  learning_rate: ${by_budget:0.004, 0.005, 0.003}
  weight_decay: 0.05
  anneal: true
  mixed_precision: true
  augment: true
  pooled_dice: false

agent:
  walk: radial
  radial:
    rays: 64
    lead_in: 6
    moves: [-6.0, -3.0, -1.6, -0.8, -0.3, 0.0, 0.3, 0.8, 1.6, 3.0, 6.0]
    features: true
    sub_pixel: true
    bend_penalty: 0.01
  grid:
    layers: SCGP
    rewards: [Rd, Re, Rp]
    patch: ${by_budget:17, 17, 51}
    stride: 5
    homing_stride: 3
    homing_after: 100
    homing_radius: 40
    closing_radius: 20
    max_steps: 300
    signed_iou: false
    iou_span: 5
    edge_weight: 1
    closing_area: 0
    bootstrap_closing: false
  width: 128
  double: true
  dueling: true
  discount: 0.3
  epsilon: [1.0, 0.3]  # at the start, and from half-way on
  test_epsilon: 0.0
  scenes: ${by_budget:32, 1024, 4096}
  validation_slices: ${by_budget:8, 48, 200}
  environments: 256
  steps: ${by_budget:10, 4500, 28000}
  epochs: ${by_budget:1, 3, 8}
  update_every: 1
  batch_size: 256
  replay: 100000
  prefill: 2000
  target_period: 100
  keep_best: false
  optimiser: adam
  learning_rate: 0.002
  weight_decay: 0.05
  anneal: true
  mixed_precision: false

# step_share is a baseline's steps as a share of First-P-Net's, for as long on two cores as it and its agent.
baselines:
  unet: {widths: [16, 32, 64, 128], step_share: 0.56}
  unetplusplus: {widths: [16, 32, 64, 128], step_share: 0.32}
  attention_unet: {widths: [16, 32, 64, 128], step_share: 0.9}
  fcn8s: {widths: [16, 32, 64, 128, 128], step_share: 1.85}
  mean_shape: {widths: [], step_share: 0.2, optimiser: adam}
