# budget=full is the published method. The smaller budgets cut sizes, steps, batch and the target period together.
# budget=quick also departs from the paper's rules and from First-P-Net's training; docs/methods.md says why.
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
  steps: ${by_budget:4, 2000, null}
  epochs: ${by_budget:1, 4, 10}
  batch_size: ${by_budget:2, 8, 1}
  optimiser: ${by_budget:adam, muon, adam}
  learning_rate: ${by_budget:0.002, 0.004, 0.00001}
  weight_decay: ${by_budget:0.0, 0.05, 0.0}
  anneal: ${by_budget:false, true, false}
  augment: ${by_budget:false, true, false}

agent:
  walk: grid
  grid:
    homing_after: ${by_budget:100, 60, 100}
    signed_iou: ${by_budget:false, true, false}
    iou_span: ${by_budget:5, 2, 5}
    edge_weight: ${by_budget:1, 3, 1}
    closing_area: ${by_budget:0, 4000, 0}  # a third of the smallest cavity of ACDC's training patients
    bootstrap_closing: ${by_budget:false, true, false}
  width: ${by_budget:4, 16, 64}
  dueling: false
  discount: 0.9
  epsilon: [0.2, 0.2]
  scenes: ${by_budget:16, null, null}
  validation_slices: ${by_budget:8, 200, 200}
  environments: ${by_budget:8, 32, 1}
  steps: ${by_budget:10, 16000, null}
  epochs: ${by_budget:1, 4, 10}
  batch_size: ${by_budget:16, 64, 256}
  replay: ${by_budget:21000, 300000, 21000}  # 32 environments would turn the published one over too fast
  prefill: ${by_budget:64, 21000, 21000}
  target_period: ${by_budget:4, 200, 2000}
  keep_best: true
  learning_rate: ${by_budget:0.001, 0.001, 0.0001}
  weight_decay: 0.0
  anneal: ${by_budget:true, true, false}
  mixed_precision: true
