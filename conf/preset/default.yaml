# @package _global_
defaults:
  - /lv: default
preset: default
