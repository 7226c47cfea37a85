# What a stage's first job asks for, by scale. A stage takes the row with its own name
# (train@iddpm-25), else that of its kind (train), else the default. A scale that extends another
# has that one's rows too.
#
# On a GPU, a training or scoring takes its time from `quietscan plan`, unless it has a row with its
# own name or the plan has no figure for it.
#
# Threads are the scale's `threads` in params.yaml, which is what the stages use; `threads` here
# is for those that use fewer. A job gets one GPU if its stage has `meta: {gpu: true}` in dvc.yaml
# and the scale's `device` is not cpu.
#
# These are estimates: none has been measured on a cluster. docs/cluster.md says what a stage holds.
smoke:
  default: {memory_gb: 2, minutes: 10}

demo:
  default: {memory_gb: 2, minutes: 10, threads: 1}
  prepare: {memory_gb: 4, minutes: 15}
  simulate: {memory_gb: 4, minutes: 15}
  train: {memory_gb: 4, minutes: 30}
  evaluate: {memory_gb: 4, minutes: 15}
  evaluate-external: {memory_gb: 4, minutes: 15}
  filter: {memory_gb: 4, minutes: 15}
  outside: {memory_gb: 4, minutes: 15}
  measure: {memory_gb: 4, minutes: 15}
  project: {memory_gb: 4, minutes: 15}
  task: {memory_gb: 4, minutes: 15}

paper:
  default: {memory_gb: 8, minutes: 30, threads: 1}
  prepare: {memory_gb: 8, minutes: 120}
  prepare-external: {memory_gb: 8, minutes: 120, threads: 1}
  simulate: {memory_gb: 8, minutes: 240}
  train: {memory_gb: 16, minutes: 1440}
  evaluate: {memory_gb: 16, minutes: 240}
  evaluate-external: {memory_gb: 16, minutes: 240}
  filter: {memory_gb: 8, minutes: 240}
  outside: {memory_gb: 16, minutes: 240}
  measure: {memory_gb: 16, minutes: 120}
  project: {memory_gb: 16, minutes: 480}
  photos: {memory_gb: 16, minutes: 240, threads: 1}
  task@quality: {memory_gb: 16, minutes: 720}
