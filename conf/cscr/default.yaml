drawn_retinas: ${by_budget:6, 48, 96}
denoise: false
standard_height: true # bring every scan to the same proportions
complications: true   # also train on turbid fluid, large epithelial detachments, deep shadows and coarse sampling
real_share: 0.5       # of samples, where there are real scans; the others are simulated
lesions_aside: 0.0    # share of the training folds' lesion patients kept for validation
simulated_scans:
  val: ${by_budget:4, 60, 150}
  test: ${by_budget:4, 60, 150}

ilm:
  backbone: null      # null is the dense ILM; the paper's five are the keys of gbcm_settings
  widths: [32, 48, 64, 96, 128]
  crop: [448, 256]
  fine_maps: true     # a finer outline, holes in the retina, and which way up the scan is
  channels: 64        # of the anchor ILM's pyramid
  input: [384, 192]   # its input size
  samples:
    train: 3240       # in an epoch, where `steps` is null
    val: ${by_budget:4, 64, 192}
  steps: ${by_budget:4, 900, 10000}
  epochs: ${by_budget:1, 3, 5}
  batch_size: ${by_budget:8, 8, 16}
  optimiser: muon
  learning_rate: ${by_budget:0.004, 0.004, 0.003}
  weight_decay: 0.05
  anneal: true
  mixed_precision: true

gbcm: false
gbcm_settings:
  resnet18: {threshold: 30, patch: 9}
  resnet34: {threshold: 20, patch: 9}
  resnet50: {threshold: 20, patch: 9}
  mobilenet_v1: {threshold: 50, patch: 11}
  mobilenet_v2: {threshold: 40, patch: 9}

agents: true
agent:
  shared: true        # one network for both sides; it sees the right side mirrored
  rules:
    patch: 24
    strides: [[4, 3], [1, 1]]
    can_stop: true
    view: context
    start_spread: [2.0, 1.0]
    step_cost: 0.1
    training_steps: 8
    test_steps: 16
  width: 16
  double: true
  dueling: true
  discount: 0.5
  epsilon: [1.0, 0.4]
  scenes:
    train: ${by_budget:16, 2000, 6000}
    val: ${by_budget:2, 20, 60}
  environments: 64
  steps: ${by_budget:10, 2000, 6000}
  epochs: ${by_budget:1, 2, 3}
  update_every: 1
  batch_size: 128
  replay: 50000
  prefill: ${by_budget:128, 2000, 2000}
  target_period: 100
  keep_best: false
  optimiser: adam
  learning_rate: 0.0015
  weight_decay: 0.05
  anneal: true
  mixed_precision: true
