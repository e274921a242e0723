task: lv
budget: smoke
label: null
wall_label: null
model: tracer
init: null
fold: null
terms: null
seed: 0
accelerator: cpu
devices: 1
experiment: edgewalk-lv
study: baselines
variant: tracer
parent: 7b19c97f90114566b9c5f114061db797
lv:
  phantoms: 12
  train_patients: null
  folds: 3
  fold_patients: 5
  neighbours: true
  crop:
    size: 48
    located: true
  locator:
    widths:
    - 8
    - 12
    - 16
    pixel_mm: 3.5
    patch: 48
    views: 1
    steps: 500
    epochs: 1
    batch_size: 16
    optimiser: muon
    learning_rate: 0.01
    weight_decay: 0.05
    anneal: true
    mixed_precision: true
    augment: true
    pooled_dice: true
  network:
    architecture: compact
    widths:
    - 8
    - 12
    - 16
    views: 1
    steps: 300
    epochs: 1
    batch_size: 16
    optimiser: muon
    learning_rate: 0.01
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
      moves:
      - -6.0
      - -3.0
      - -1.6
      - -0.8
      - -0.3
      - 0.0
      - 0.3
      - 0.8
      - 1.6
      - 3.0
      - 6.0
      features: true
      sub_pixel: true
      bend_penalty: 0.01
    grid:
      layers: SCGP
      rewards:
      - Rd
      - Re
      - Rp
      patch: 17
      stride: 5
      homing_stride: 3
      homing_after: 100
      homing_radius: 40
      closing_radius: 20
      max_steps: 300
    width: 8
    double: true
    dueling: true
    discount: 0.3
    epsilon:
    - 1.0
    - 0.3
    test_epsilon: 0.0
    scenes: 32
    validation_slices: 8
    environments: 256
    steps: 1500
    epochs: 1
    update_every: 1
    batch_size: 256
    replay: 512
    prefill: 256
    target_period: 100
    keep_best: false
    optimiser: adam
    learning_rate: 0.002
    weight_decay: 0.05
    anneal: true
    mixed_precision: false
  baselines:
    unet:
      widths:
      - 16
      - 32
      - 64
      - 128
      step_share: 0.56
    unetplusplus:
      widths:
      - 16
      - 32
      - 64
      - 128
      step_share: 0.32
    attention_unet:
      widths:
      - 4
      - 8
      step_share: 0.9
    fcn8s:
      widths:
      - 16
      - 32
      - 64
      - 128
      - 128
      step_share: 1.85
    mean_shape:
      widths: []
      step_share: 0.2
      optimiser: adam
preset: default
