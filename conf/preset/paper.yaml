# @package _global_
defaults:
  - /lv: paper
  - /cscr: paper
preset: paper
