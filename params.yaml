# docs/parameters.md explains every key.
scale: demo # smoke, demo or paper
seed: 0
repeats: 1 # trainings of each run, each with a seed of its own
results: reports # or private, a folder that git ignores

# Full-dose scans for each cohort. While its drop folder is empty, a cohort uses its stand-ins.
scans:
  main: data/scans/main
  piglet: data/scans/piglet

sets:
  main-25: {cohort: main, dose: 0.25}
  main-10: {cohort: main, dose: 0.1}
  main-mixed: {cohort: main, dose: 0.08, up_to: 0.32, splits: [train, val]}
  piglet-10: {cohort: piglet, dose: 0.1, splits: [test]}

filters:
  input: {model: input, data: main-25}
  nlmeans-25: {model: nlmeans, data: main-25}
  nlmeans-10: {model: nlmeans, data: main-10}

runs:
  # Tables 1-4
  redcnn-25: {model: redcnn, data: main-25, budget: full, score: test}
  n2n-25: {model: n2n, data: main-25, budget: full, score: test}
  edcnn-25: {model: edcnn, data: main-25, budget: full, score: test}
  wgan-25: {model: wgan, data: main-25, budget: full, score: test}
  dugan-25: {model: dugan, data: main-25, budget: full, score: test}
  iddpm-25: {model: iddpm, data: main-25, budget: full, score: test}
  uformer-25: {model: uformer, data: main-25, budget: full, score: test}
  litformer-25: {model: litformer, data: main-25, budget: full, score: test}
  vimednet-25: {model: vimednet, data: main-25, budget: full, score: test}
  denomamba-25: {model: denomamba, data: main-25, budget: full, score: test}
  redcnn-10: {model: redcnn, data: main-10, budget: full, score: test}
  n2n-10: {model: n2n, data: main-10, budget: full, score: test}
  edcnn-10: {model: edcnn, data: main-10, budget: full, score: test}
  wgan-10: {model: wgan, data: main-10, budget: full, score: test}
  dugan-10: {model: dugan, data: main-10, budget: full, score: test}
  iddpm-10: {model: iddpm, data: main-10, budget: full, score: test}
  uformer-10: {model: uformer, data: main-10, budget: full, score: test}
  litformer-10: {model: litformer, data: main-10, budget: full, score: test}
  vimednet-10: {model: vimednet, data: main-10, budget: full, score: test}
  denomamba-10: {model: denomamba, data: main-10, budget: full, score: test}
  denomamba-mixed: {model: denomamba, data: main-mixed, budget: full, score: test, network: {dose_conditioned: true}}
  # Tables 5-7
  ablation-full: {model: denomamba, data: main-25, budget: ablation, score: val/main-25}
  vit-down: {model: denomamba, data: main-25, budget: ablation, score: val/main-25, network: {mixer: vit, downsample: 2}}
  vit-patch: {model: denomamba, data: main-25, budget: ablation, score: val/main-25, network: {mixer: vit, tile: 128}}
  vit-efficient: {model: denomamba, data: main-25, budget: ablation, score: val/main-25, network: {mixer: efficient}}
  no-spatial: {model: denomamba, data: main-25, budget: ablation, score: val/main-25, network: {spatial: false}}
  no-channel: {model: denomamba, data: main-25, budget: ablation, score: val/main-25, network: {channel: false}}
  no-cfm: {model: denomamba, data: main-25, budget: ablation, score: val/main-25, network: {cfm: false}}
  no-gcn: {model: denomamba, data: main-25, budget: ablation, score: val/main-25, network: {gcn: false}}
  no-identity: {model: denomamba, data: main-25, budget: ablation, score: val/main-25, network: {identity: false}}
  released: {model: denomamba_released, data: main-25, budget: ablation, score: val/main-25}
  stages-3: {model: denomamba, data: main-25, budget: ablation, score: val/main-25, network: {stages: 3}}
  stages-5: {model: denomamba, data: main-25, budget: ablation, score: val/main-25, network: {stages: 5}}
  width-32: {model: denomamba, data: main-25, budget: ablation, score: val/main-25, network: {width_factor: 0.6667}}
  width-56: {model: denomamba, data: main-25, budget: ablation, score: val/main-25, network: {width_factor: 1.1667}}
  depth-1: {model: denomamba, data: main-25, budget: ablation, score: val/main-25, network: {depth_factor: 0.5}}
  depth-3: {model: denomamba, data: main-25, budget: ablation, score: val/main-25, network: {depth_factor: 1.5}}

ps3t:
  filters:
    input: {model: input, data: all}
  runs:
    # Tables 2-7 and 9
    drl: {model: drl, data: all, budget: full, score: test}
    sadiff: {model: sadiff, data: all, budget: full, score: test}
    gedformer: {model: gedformer, data: all, budget: full, score: test}
    ps3t: {model: ps3t, data: all, budget: full, score: test}
    # Tables 8 and 10
    vit: {model: ps3t, data: all, budget: full, score: test, network: {attention: false, state_space: false}}
    no-transformer: {model: ps3t, data: all, budget: full, score: test, network: {attention: false}}
    no-state-space: {model: ps3t, data: all, budget: full, score: test, network: {state_space: false}}
    mse-only: {model: ps3t, data: all, budget: full, score: test, objective: {mse_only: true}}

ossmdnet:
  filters:
    input-25: {model: input, data: natural, sigma: 25}
    input-50: {model: input, data: natural, sigma: 50}
  runs:
    # Table 1
    dncnn-natural-25: {model: dncnn, data: natural, sigma: 25, budget: full, score: test/natural}
    drunet-natural-25: {model: drunet, data: natural, sigma: 25, budget: full, score: test/natural}
    scunet-natural-25: {model: scunet, data: natural, sigma: 25, budget: full, score: test/natural}
    restormer-natural-25: {model: restormer, data: natural, sigma: 25, budget: full, score: test/natural}
    mambair-natural-25: {model: mambair, data: natural, sigma: 25, budget: full, score: test/natural}
    ossmdnet-natural-25: {model: ossmdnet, data: natural, sigma: 25, budget: full, score: test/natural}
    dncnn-natural-50: {model: dncnn, data: natural, sigma: 50, budget: full, score: test/natural}
    drunet-natural-50: {model: drunet, data: natural, sigma: 50, budget: full, score: test/natural}
    scunet-natural-50: {model: scunet, data: natural, sigma: 50, budget: full, score: test/natural}
    restormer-natural-50: {model: restormer, data: natural, sigma: 50, budget: full, score: test/natural}
    mambair-natural-50: {model: mambair, data: natural, sigma: 50, budget: full, score: test/natural}
    ossmdnet-natural-50: {model: ossmdnet, data: natural, sigma: 50, budget: full, score: test/natural}
    # Table 2
    dncnn-remote-25: {model: dncnn, data: remote, sigma: 25, budget: full, score: test/remote}
    drunet-remote-25: {model: drunet, data: remote, sigma: 25, budget: full, score: test/remote}
    scunet-remote-25: {model: scunet, data: remote, sigma: 25, budget: full, score: test/remote}
    restormer-remote-25: {model: restormer, data: remote, sigma: 25, budget: full, score: test/remote}
    mambair-remote-25: {model: mambair, data: remote, sigma: 25, budget: full, score: test/remote}
    ossmdnet-remote-25: {model: ossmdnet, data: remote, sigma: 25, budget: full, score: test/remote}
    dncnn-remote-50: {model: dncnn, data: remote, sigma: 50, budget: full, score: test/remote}
    drunet-remote-50: {model: drunet, data: remote, sigma: 50, budget: full, score: test/remote}
    scunet-remote-50: {model: scunet, data: remote, sigma: 50, budget: full, score: test/remote}
    restormer-remote-50: {model: restormer, data: remote, sigma: 50, budget: full, score: test/remote}
    mambair-remote-50: {model: mambair, data: remote, sigma: 50, budget: full, score: test/remote}
    ossmdnet-remote-50: {model: ossmdnet, data: remote, sigma: 50, budget: full, score: test/remote}
    # Tables 4 and 5
    ossmdnet-v1: {model: ossmdnet, data: natural, sigma: 50, budget: full, score: test/natural, network: {oss: false}}
    ossmdnet-v2: {model: ossmdnet, data: natural, sigma: 50, budget: full, score: test/natural, network: {channel_attention: false}}
    ossmdnet-v3: {model: ossmdnet, data: natural, sigma: 50, budget: full, score: test/natural, network: {local: false}}
    ossmdnet-v4: {model: ossmdnet, data: natural, sigma: 50, budget: full, score: test/natural, network: {stacked: false}}

scales:
  smoke:
    threads: 1
    device: cpu
    backend: auto
    packaged: {}
    perceptual: null
    cohorts:
      main:
        phantoms:
          anatomies: [abdomen, chest, head]
          size: 64
          splits: {train: {patients: 3, slices: 2}, val: {patients: 2, slices: 1}, test: {patients: 3, slices: 1}}
        shares: {train: 0.7, val: 0.15, test: 0.15}
        limits: {train: 6, val: 2, test: 3}
      piglet:
        phantoms: {anatomies: [piglet], size: 48, splits: {test: {patients: 2, slices: 1}}}
        shares: {test: 1}
        limits: {test: 2}
    scanners:
      main: {views: 96, detectors: 96, photons: 100000}
      piglet: {views: 64, detectors: 128, photons: 100000, kernel: sharp}
    resize: null
    training: {steps: 4, batch: 2, patch: 32, augment: true, learning_rate: 0.001, betas: [0.9, 0.99], clip: 1, curve_points: 2, checkpoint_every: 2}
    budgets: {full: {}, ablation: {steps: 2}}
    models:
      redcnn: {network: {width: 4}}
      n2n: {network: {width: 4, levels: 2}}
      edcnn: {network: {width: 4, edges: 4, blocks: 2}}
      wgan: {network: {width: 4, layers: 3}, objective: {perceptual: data/smoke/perceptual, width: 2, tile: 32, critic_steps: 1}}
      dugan: {network: {width: 4, layers: 2}, objective: {width: 2, levels: 2, cutmix_warmup: 1}}
      iddpm: {network: {width: 8, multipliers: [1, 1, 1], blocks: 1, attention_levels: 0, heads: 1, sampling_steps: 2, predicts: velocity, difference_scale: 0.05}}
      uformer: {network: {width: 4, depths: [1, 2, 1], window: 4, expand: 2}}
      litformer: {network: {width: 4, levels: 1}}
      vimednet: {network: {width: 8, levels: 1, depth: 1, state: 4, expand: 1}}
      denomamba: {network: {width: 12, encoder: [1, 1, 1, 2], decoder: [1, 1, 1, 1], state: 4, token: 4}}
      denomamba_released: {network: {width: 4, encoder: [1, 1, 1, 1], decoder: [1, 1, 1, 1], state: 4}}
    ps3t:
      training: {steps: 2, batch: 2, validate_whole: true, learning_rate: 0.001, betas: [0.9, 0.99], clip: 1, curve_points: 2, checkpoint_every: 200}
      budgets: {full: {}}
    ossmdnet:
      training: {steps: 2, batch: 2, patch: 32, augment: true, learning_rate: 0.001, betas: [0.9, 0.99], clip: 1, curve_points: 2, checkpoint_every: 200}
      budgets: {full: {}}

  demo:
    threads: 2
    device: cpu
    backend: auto
    packaged:
      lidc:
        wheel: diffdrr==0.6.1
        sha256: 77feb7211564302f2ab8971513d5886355041c8e1b5aee098c59c6bdd758c9e7
        member: diffdrr/data/cxr.nii.gz
      pancreas:
        wheel: pydicom-data==1.0.0
        sha256: 622ac97265f1d91f76b5120b5bd6eb0f57737c392ef863b72c71779c91e33637
        member: data_store/data/explicit_VR-UN.dcm
    perceptual: null
    cohorts:
      main:
        phantoms:
          anatomies: [abdomen, chest]
          size: 512
          splits: {train: {patients: 20, slices: 3}, val: {patients: 2, slices: 1}, test: {patients: 9, slices: 1}}
        packaged:
          lidc: {source: LIDC-IDRI-0001, anatomy: chest, split: test, slices: 9}
          pancreas: {source: Pancreas-CT, anatomy: abdomen, split: val, slices: 1}
        shares: {train: 0.7, val: 0.15, test: 0.15}
        limits: {train: 200, val: 8, test: 16}
      piglet:
        phantoms: {anatomies: [piglet], size: 256, splits: {test: {patients: 9, slices: 1}}}
        shares: {test: 1}
        limits: {test: 10}
    scanners:
      main: {}
      piglet: {kernel: sharp, views: 492, detectors: 444, field_mm: 320, source_mm: 541, detector_mm: 949, photons: 6000000}
    resize: null
    training: {steps: 300, batch: 4, patch: 32, augment: true, learning_rate: 0.003, betas: [0.9, 0.99], warmup: 20, clip: 1, curve_points: 5, checkpoint_every: 200}
    budgets: {full: {}, ablation: {steps: 30, patch: 32, learning_rate: 0.01, warmup: 5, curve_points: 2}}
    models:
      redcnn: {network: {width: 16}, training: {steps: 1800, patch: 40, learning_rate: 0.0015}}
      n2n: {network: {width: 16, levels: 3}, training: {steps: 300, learning_rate: 0.0015}}
      edcnn: {network: {width: 8, edges: 8}, training: {steps: 450, learning_rate: 0.004}}
      wgan: {network: {width: 16}, objective: {perceptual: data/demo/perceptual, width: 8, tile: 32, critic_steps: 2}, training: {steps: 200, learning_rate: 0.001, betas: [0.5, 0.9]}}
      dugan: {network: {width: 16, layers: 5}, objective: {width: 4, levels: 2, cutmix_warmup: 100}, training: {steps: 130, learning_rate: 0.002}}
      iddpm: {network: {width: 8, multipliers: [1, 2, 2, 2], blocks: 1, attention_levels: 0, heads: 1, sampling_steps: 2, predicts: velocity, difference_scale: 0.05}, training: {steps: 260, learning_rate: 0.005}}
      uformer: {network: {width: 8, depths: [1, 1, 2, 1, 1], window: 4, expand: 2}, training: {steps: 200, learning_rate: 0.005}}
      litformer: {network: {width: 8, levels: 2}, training: {steps: 230, learning_rate: 0.002}}
      vimednet: {network: {width: 16, levels: 1, depth: 1, state: 4, expand: 1}, training: {steps: 160, learning_rate: 0.005}}
      denomamba: {network: {width: 8, encoder: [1, 1, 1, 2], decoder: [1, 1, 1, 1], token: 8}, training: {steps: 280, patch: 48, learning_rate: 0.015, fan_in_power: 0.75}}
      denomamba_released: {network: {width: 8, encoder: [1, 1, 1, 2], decoder: [1, 1, 1, 1]}, training: {steps: 280, patch: 48, learning_rate: 0.015, fan_in_power: 0.75}}
    ps3t:
      training: {steps: 100, batch: 2, validate_whole: true, learning_rate: 0.001, betas: [0.9, 0.99], clip: 1, curve_points: 2, checkpoint_every: 200}
      budgets: {full: {}}
    ossmdnet:
      training: {steps: 100, batch: 2, patch: 32, augment: true, learning_rate: 0.001, betas: [0.9, 0.99], clip: 1, curve_points: 2, checkpoint_every: 200}
      budgets: {full: {}}

  paper:
    threads: 8
    device: cuda
    backend: auto
    packaged: {}
    perceptual: timm/vgg19.tv_in1k
    cohorts:
      main: {shares: {train: 0.7, val: 0.1, test: 0.2}, limits: {train: 760, val: 35, test: 200}}
      piglet: {shares: {test: 1}, limits: {test: 350}}
    scanners:
      main: {views: 1152}
      piglet: {views: 984, source_mm: 541, detector_mm: 949}
    resize: 256
    training: {epochs: 100, batch: 1, learning_rate: 0.0001, betas: [0.5, 0.999], halve_every: 30, mixed_precision: true, curve_points: 20, checkpoint_every: 1000}
    budgets: {full: {}, ablation: {}}
    models:
      redcnn: {}
      n2n: {}
      edcnn: {}
      wgan: {objective: {perceptual: data/paper/perceptual}}
      dugan: {}
      iddpm: {}
      uformer: {}
      litformer: {}
      vimednet: {}
      denomamba: {network: {checkpoint: true}}
      denomamba_released: {network: {checkpoint: true}}
    ps3t:
      training: {steps: 100, batch: 2, validate_whole: true, learning_rate: 0.001, betas: [0.9, 0.99], clip: 1, curve_points: 2, checkpoint_every: 200}
      budgets: {full: {}}
    ossmdnet:
      training: {steps: 100, batch: 2, patch: 32, augment: true, learning_rate: 0.001, betas: [0.9, 0.99], clip: 1, curve_points: 2, checkpoint_every: 200}
      budgets: {full: {}}
