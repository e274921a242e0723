# What `edgewalk study NAME` runs; edgewalk/settings/studies.py explains the keys.
# Each model is a list of overrides, and the first is the reference for paired differences.
baselines:
  models: &lv_models
    tracer: []
    unet: [model=unet]
    unetplusplus: [model=unetplusplus]
    attention_unet: [model=attention_unet]
    fcn8s: [model=fcn8s]
    mean_shape: [model=mean_shape]
  without_agent: [tracer]
  published:
    acdc: {tracer: 0.9428, unet: 0.9388, unetplusplus: 0.9418, attention_unet: 0.9465, fcn8s: 0.9326}
    sunnybrook: {tracer: 0.9270, unet: 0.9295, unetplusplus: 0.9317, attention_unet: 0.9351, fcn8s: 0.9292}

cv:
  base: ["lv.phantoms=${by_budget:24,40,100}"]
  sweep: fold
  models: *lv_models
  without_agent: [tracer]
  published:
    acdc: {tracer: 0.9173, unet: 0.9070, unetplusplus: 0.8877, attention_unet: 0.8997, fcn8s: 0.8966}

learning-curve:
  sweep: lv.train_patients
  sizes: [3, 5, 10, 20, 70]
  models: *lv_models
  without_agent: [tracer]

ablations:
  models:
    tracer: []
    no-features: [lv.agent.radial.features=false]
    fixed-step: ["lv.agent.radial.moves=[-1.6,0,1.6]"]
    whole-pixels: [lv.agent.radial.sub_pixel=false]
    no-lead-in: [lv.agent.radial.lead_in=0]
    no-closure:  # the paper's agent on the default First-P-Net
      - lv.agent.walk=grid
      - lv.agent.width=${by_budget:4,16,16}
      - lv.agent.grid.patch=17
      - lv.agent.steps=${by_budget:10,14000,28000}
      - lv.agent.discount=0.9
      - lv.agent.environments=32
      - lv.agent.batch_size=64
      - lv.agent.learning_rate=0.001
      - lv.agent.scenes=${by_budget:16,1024,1024}
    no-neighbours: [lv.neighbours=false]
    no-augmentation: [lv.network.augment=false]
    one-view: [lv.network.views=1]
    paper-SCGP: [preset=paper]
    paper-SP: [preset=paper, lv.agent.grid.layers=SP]
    paper-SCG: [preset=paper, lv.agent.grid.layers=SCG]
    paper-Rd: [preset=paper, "lv.agent.grid.rewards=[Rd]"]
  tuned:  # by no-closure, whose name says nothing of them
    - lv.agent.width
    - lv.agent.grid.patch
    - lv.agent.steps
    - lv.agent.discount
    - lv.agent.environments
    - lv.agent.batch_size
    - lv.agent.learning_rate
    - lv.agent.scenes
  without_agent: [tracer, paper-SCGP]
  published:
    acdc: {paper-SCGP: 0.9428, paper-SP: 0.8808, paper-SCG: 0.8825, paper-Rd: 0.6997}

cscr-cv:
  base: [task=cscr]
  sweep: fold
  models:
    Dense-DuelDDQN: []
    Dense-Base: [cscr.agents=false]

cscr-grid:
  base: [task=cscr, preset=paper]
  sweep: fold
  group_by: cscr.ilm.backbone
  grid:
    backbones: [resnet18, resnet34, resnet50, mobilenet_v1, mobilenet_v2]
    corrections:
      Base: [cscr.agents=false]
      DQN: [cscr.agent.double=false, cscr.agent.dueling=false]
      DDQN: [cscr.agent.double=true, cscr.agent.dueling=false]
      DuelDQN: [cscr.agent.double=false, cscr.agent.dueling=true]
      DuelDDQN: [cscr.agent.double=true, cscr.agent.dueling=true]
