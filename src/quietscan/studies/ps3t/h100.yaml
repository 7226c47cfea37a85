# A training step on one H100, in ms, for `quietscan plan`. benchmarks/gpu.py says how it was timed.
# `pixels` are those of a step's images, and `millions` counts all that is trained. `passes` of the
# network denoise one image. A step with `estimated` was not timed.
pixels: 2097152
networks:
  - {model: drl, ms: 67, millions: 0.2}
  - {model: gedformer, ms: 91, millions: 4.4}
  - {model: sadiff, ms: 272, millions: 31.1, passes: 1000, estimated: "IDDPM's, by its operations"}
  - &full {model: ps3t, ms: 185, millions: 4.2}
  - &alike {<<: *full, network: {attention: false}, estimated: the whole network's}
  - {<<: *alike, network: {state_space: false}}
  - {<<: *alike, network: {attention: false, state_space: false}}
