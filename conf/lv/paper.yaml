# budget=full is the published method. The smaller budgets cut sizes, steps, batch and the target period together.
# The paper has no locator, so that stage stays as in the default preset.
defaults:
  - default
  - _self_

neighbours: false
crop:
  size: ${by_budget:48, 184, 368}
  located: false

network:
  architecture: first_p_net
  widths: ${by_budget:[4], [8], [64]}
  views: 1
  steps: ${by_budget:4, 800, null}
  epochs: ${by_budget:1, 4, 10}
  batch_size: ${by_budget:2, 8, 1}
  optimiser: adam
  learning_rate: ${by_budget:0.002, 0.002, 0.00001}
  weight_decay: 0.0
  anneal: false
  augment: false

agent:
  walk: grid
  width: ${by_budget:4, 16, 64}
  dueling: false
  discount: 0.9
  epsilon: [0.2, 0.2]
  scenes: ${by_budget:16, null, null}
  environments: ${by_budget:8, 32, 1}
  steps: ${by_budget:10, 32000, null}
  epochs: ${by_budget:1, 10, 10}
  batch_size: ${by_budget:16, 64, 256}
  replay: ${by_budget:21000, 300000, 21000}  # 32 environments would turn the published one over too fast
  prefill: ${by_budget:64, 21000, 21000}
  target_period: ${by_budget:4, 200, 2000}
  keep_best: true
  learning_rate: ${by_budget:0.001, 0.001, 0.0001}
  weight_decay: 0.0
  anneal: ${by_budget:true, true, false}
  mixed_precision: true
