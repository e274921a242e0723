# @package _global_
defaults:
  - /lv: biventricular
  - /cscr: default
preset: biventricular
