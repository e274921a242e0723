# @package _global_
defaults:
  - /lv: paper
preset: paper
