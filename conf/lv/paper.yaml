# budget=full is the published method. The smaller budgets cut sizes, steps, batch and the target period together.
# The paper has no locator, so that stage stays as in the default preset.
defaults:
  - default
  - _self_

neighbours: false
crop:
  size: {smoke: 48, quick: 96, full: 368}
  located: false

network:
  architecture: first_p_net
  widths: {smoke: [4], quick: [8], full: [64]}
  views: 1
  steps: {smoke: 4, quick: 800, full: null}
  epochs: {smoke: 1, quick: 4, full: 10}
  batch_size: {smoke: 2, quick: 8, full: 1}
  optimiser: adam
  learning_rate: {smoke: 0.002, quick: 0.002, full: 0.00001}
  weight_decay: 0.0
  anneal: false
  augment: false

agent:
  walk: grid
  width: {smoke: 4, quick: 16, full: 64}
  dueling: false
  discount: 0.9
  epsilon: [0.2, 0.2]
  scenes: {smoke: 16, quick: null, full: null}
  environments: {smoke: 8, quick: 32, full: 1}
  steps: {smoke: 10, quick: 10000, full: null}
  epochs: {smoke: 1, quick: 10, full: 10}
  batch_size: {smoke: 16, quick: 64, full: 256}
  replay: 21000
  prefill: {smoke: 64, quick: 21000, full: 21000}
  target_period: {smoke: 4, quick: 200, full: 2000}
  keep_best: true
  learning_rate: {smoke: 0.001, quick: 0.001, full: 0.0001}
  weight_decay: 0.0
  anneal: false
  mixed_precision: true
