# A training step on one H100, in ms, for `quietscan plan`. benchmarks/gpu.py says how it was timed.
# `pixels` are those of a step's images, and `millions` counts all that is trained. `passes` of the
# network denoise one image. A step with `estimated` was not timed.
pixels: 65536
networks:
  - {model: redcnn, ms: 6.2, millions: 1.8}
  - {model: n2n, ms: 3.0, millions: 1.3}
  - {model: edcnn, ms: 3.2, millions: 0.1}
  - {model: wgan, ms: 19, millions: 7.8}
  - {model: dugan, ms: 107, millions: 114.6}
  - {model: iddpm, ms: 34, millions: 124.1, passes: 1000}
  - {model: uformer, ms: 26, millions: 50.9}
  - {model: litformer, ms: 12, millions: 5.2}
  - {model: vimednet, ms: 28, millions: 5.2}
  - {model: denomamba_released, ms: 165, millions: 112.7}
  - &full {model: denomamba, ms: 97, millions: 100.1}
  - {<<: *full, network: {mixer: efficient}, ms: 103, millions: 120.2}
  - {<<: *full, network: {mixer: vit, downsample: 2}, ms: 59, millions: 123.4}
  - {<<: *full, network: {mixer: vit, tile: 128}, ms: 242, millions: 123.4,
     estimated: "its uncaptured step, shortened as that of the downsampled ViT was"}
  - &alike {<<: *full, network: {dose_conditioned: true}, estimated: the whole network's}
  - {<<: *alike, network: {spatial: false}, millions: 70.7}
  - {<<: *alike, network: {channel: false}, millions: 66.4}
  - {<<: *alike, network: {cfm: false}, millions: 31.6}
  - {<<: *alike, network: {gcn: false}, millions: 94.7}
  - {<<: *alike, network: {identity: false}, millions: 82.5}
  - {<<: *alike, network: {width_factor: 0.6667}, millions: 44.7}
  - {<<: *alike, network: {width_factor: 1.1667}, millions: 136.0}
  - &deep {<<: *full, network: {stages: 3}, ms: 69, millions: 24.7, estimated: by its number of blocks}
  - {<<: *deep, network: {stages: 5}, ms: 125, millions: 400.6}
  - {<<: *deep, network: {depth_factor: 0.5}, ms: 49, millions: 51.9}
  - {<<: *deep, network: {depth_factor: 1.5}, ms: 146, millions: 148.3}
