# Override any key from the command: `edgewalk train budget=full lv.agent.discount=0.5`.
# edgewalk/settings/ says what each key means and allows.
# ${by_budget:a, b, c} is a for budget=smoke, b for quick and c for full.
defaults:
  - _self_
  - preset: default
  - override hydra/job_logging: disabled
  - override hydra/hydra_logging: disabled

task: lv              # lv or cscr
budget: quick         # smoke, quick or full
data: null            # a folder, or several: [acdc,mnms]. null uses built-in simulated scans
# These four take one value, or a list with one for each set.
label: null           # the mask value of the cavity (or fluid); null means 3 for ACDC, else by shape, or any but 0
wall_label: null      # the mask value of the myocardium; null means 2 for ACDC, else by shape if label is null too
rv_label: null        # the mask value of the right ventricle, for lv.right_ventricle; null means by shape
convention: null      # how a set's readers draw; null means acdc for ACDC, else the folder's name
model: tracer         # LV: tracer, or a key of lv.baselines
init: null            # start from `shipped`, a run id or an exported folder
fold: null            # the fold to test on. CSCR: null means 1, and 0 trains on all
terms: null           # the terms to record with the weights
seed: 0

accelerator: auto     # auto, cpu or cuda
devices: 1            # more than one trains the supervised stages under DDP
workers: 0            # loader processes; they help beside a GPU or on many cores
experiment: edgewalk-${task}
skip_finished: null   # null skips finished runs in sweeps and studies only
stage_scope: null     # runs that give the same name share their finished stages

# Set by `edgewalk study`.
study: null
variant: null
parent: null

hydra:
  callbacks:
    check_sweep:
      _target_: edgewalk.training.launch.CheckSweep
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${oc.env:EDGEWALK_HOME,runs}/sweeps/${now:%Y-%m-%d_%H-%M-%S}
