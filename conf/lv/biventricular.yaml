# The shipped weights: the default preset, with the right ventricle and more care for the base and for small hearts.
defaults:
  - default
  - _self_

calibrate: true

locator:
  steps: ${by_budget:4, 900, 20000}
  epochs: ${by_budget:1, 3, 10}
  basal_repeats: 2
  small_hearts: 0.12
  far_phase: true

network:
  steps: ${by_budget:4, 900, 14000}
  epochs: ${by_budget:1, 3, 10}
  basal_repeats: 2

right_ventricle:
  rays: 96
  moves: [-20.0, -11.0, -6.0, -3.3, -1.7, -0.7, 0.0, 0.7, 1.7, 3.3, 6.0, 11.0, 20.0]
  steps: ${by_budget:10, 4500, 12000}

pins:
  alone: false        # true trains only this agent, onto the networks of `init`
  rules:
    rays: 64
    moves: [-5.0, -2.4, -1.1, -0.4, 0.0, 0.4, 1.1, 2.4, 5.0]
    start_every: 8
    lead_in: 4
  width: 128
  double: true
  dueling: true
  discount: 0.3
  epsilon: [1.0, 0.3]
  scenes: ${by_budget:32, 2048, 14000}
  environments: 256
  steps: ${by_budget:10, 4500, 18000}
  epochs: ${by_budget:1, 3, 6}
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
