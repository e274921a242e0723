task: cscr
budget: smoke
label: null
wall_label: null
model: tracer
init: null
fold: 1
terms: null
seed: 0
accelerator: cpu
devices: 1
experiment: edgewalk-cscr
study: null
variant: null
parent: null
cscr:
  drawn_retinas: 6
  denoise: false
  real_share: 0.4
  lesions_aside: 0.0
  simulated_scans:
    val: 4
    test: 4
  ilm:
    backbone: null
    widths:
    - 12
    - 16
    - 16
    - 16
    crop:
    - 448
    - 256
    channels: 64
    input:
    - 384
    - 192
    samples:
      train: 3240
      val: 4
    steps: 700
    epochs: 1
    batch_size: 8
    optimiser: muon
    learning_rate: 0.01
    weight_decay: 0.05
    anneal: true
    mixed_precision: true
  gbcm: false
  gbcm_settings:
    resnet18:
      threshold: 30
      patch: 9
    resnet34:
      threshold: 20
      patch: 9
    resnet50:
      threshold: 20
      patch: 9
    mobilenet_v1:
      threshold: 50
      patch: 11
    mobilenet_v2:
      threshold: 40
      patch: 9
  agents: true
  agent:
    shared: true
    rules:
      patch: 24
      strides:
      - - 4
        - 3
      - - 1
        - 1
      can_stop: true
      view: context
      start_spread:
      - 2.0
      - 1.0
      step_cost: 0.1
      training_steps: 8
      test_steps: 16
    width: 4
    double: true
    dueling: true
    discount: 0.5
    epsilon:
    - 1.0
    - 0.4
    scenes:
      train: 16
      val: 2
    environments: 64
    steps: 300
    epochs: 1
    update_every: 1
    batch_size: 128
    replay: 512
    prefill: 128
    target_period: 100
    keep_best: false
    optimiser: adam
    learning_rate: 0.0015
    weight_decay: 0.05
    anneal: true
    mixed_precision: true
preset: default
