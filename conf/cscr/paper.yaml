# budget=full is the published method. The smaller budgets cut steps and input size, and batch the environments.
defaults:
  - default
  - _self_

drawn_retinas: ${by_budget:6, 12, 48}
denoise: ${by_budget:false, true, true}
standard_height: false
complications: false
real_share: 0.4
# The small backbones learn less in a step, and their steps cost less.
quick_steps: {resnet18: 1100, resnet34: 900, resnet50: 900, mobilenet_v1: 2800, mobilenet_v2: 2500}

ilm:
  backbone: resnet18
  fine_maps: false
  input: ${by_budget:[128, 64], [192, 96], [384, 192]}
  samples:
    val: ${by_budget:4, 192, 192}
  steps: ${by_budget:4, ${oc.select:'cscr.quick_steps.${cscr.ilm.backbone}', 2500}, null}
  epochs: ${by_budget:1, 10, 40}
  batch_size: ${by_budget:4, 16, 20}
  optimiser: ${by_budget:muon, muon, adam}  # Adam does not level off in so few steps
  learning_rate: ${by_budget:0.003, 0.003, 0.001}
  weight_decay: 0.0
  anneal: ${by_budget:true, true, false}

agent:
  shared: false
  rules:
    patch: 32
    strides: [[1, 1]]
    can_stop: false
    view: history
    start_spread: null
    step_cost: 0.0
    training_steps: 100
    test_steps: 60
  discount: 0.95
  epsilon: [1.0, 0.1]
  scenes:
    train: ${by_budget:8, 1500, 30}
    val: ${by_budget:2, 10, 10}
  environments: ${by_budget:8, 32, 1}
  steps: ${by_budget:10, 5000, 200000}  # 80 epochs of 25 episodes of up to 100 steps
  epochs: ${by_budget:1, 5, 80}
  update_every: ${by_budget:1, 1, 5}
  batch_size: ${by_budget:8, 64, 32}
  target_period: ${by_budget:4, 100, 10}  # in updates: the paper's is every 50 steps
  keep_best: true
  learning_rate: ${by_budget:0.001, 0.001, 0.0001}
  weight_decay: 0.0
  anneal: ${by_budget:true, true, false}
