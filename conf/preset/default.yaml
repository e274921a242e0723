# @package _global_
defaults:
  - /lv: default
  - /cscr: default
preset: default
