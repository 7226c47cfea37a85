# How ct.safetensors is made from the slices in slices.csv: make denoiser SCANS=folder
mixture: {doses: [0.04, 0.6], versions: 4, phantoms: 12, pixel_mm: [0.3, 1.2], foreign: 0.2, lesions: 0.5}
training:
  seed: 0
  model: quietnet
  data: open-ct
  network: {}
  objective: {bfloat16: true}
  schedule: {steps: 96000, batch: 8, patch: 80, augment: true, learning_rate: 0.001, betas: [0.9, 0.99],
    warmup: 500, clip: 0.5, curve_points: 24, validation_images: 256, checkpoint_every: 2000}
