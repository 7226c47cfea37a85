# A training step on one H100, in ms, for `quietscan plan`. benchmarks/gpu.py says how it was timed.
# `pixels` are those of a step's images, and `millions` counts all that is trained. `passes` of the
# network denoise one image. A step with `estimated` was not timed.
pixels: 16384
networks:
  - {model: dncnn, ms: 2.0, millions: 0.7}
  - {model: drunet, ms: 4.5, millions: 32.6}
  - {model: scunet, ms: 19, millions: 17.9}
  - {model: restormer, ms: 42, millions: 26.1}
  - {model: mambair, ms: 129, millions: 15.8}
  - &full {model: ossmdnet, ms: 66, millions: 4.0}
  - &alike {<<: *full, network: {channel_attention: false}, estimated: the whole network's}
  - {<<: *alike, network: {oss: false}, millions: 2.9}
  - {<<: *alike, network: {local: false}, millions: 1.3}
  - {<<: *full, network: {stacked: false}, ms: 11, millions: 0.9, estimated: by its number of blocks}
