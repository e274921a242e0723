# The shipped weights: the default preset, with the right ventricle and more care for the base and for small hearts.
defaults:
  - default
  - _self_

calibrate: true

locator:
  steps: ${by_budget:4, 900, 16000}
  epochs: ${by_budget:1, 3, 8}
  basal_repeats: 2
  small_hearts: 0.12
  far_phase: true

network:
  steps: ${by_budget:4, 900, 11200}
  epochs: ${by_budget:1, 3, 8}
  basal_repeats: 2

right_ventricle:
  rays: 96
  moves: [-20.0, -11.0, -6.0, -3.3, -1.7, -0.7, 0.0, 0.7, 1.7, 3.3, 6.0, 11.0, 20.0]
  steps: ${by_budget:10, 4500, 12000}
