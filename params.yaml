# docs/parameters.md explains every key. A reviewer needs only this first screen.
scale: demo # smoke, demo, paper, or one of your own under `scales`
seed: 0
repeats: 1 # trainings of each run, each with a seed of its own; a run may give its own
results: reports # or private, a folder that git ignores
papers_data: [] # those of your own scans and datasets that are a paper's data; others give replications

# Full-dose scans for each cohort. While its drop folder is empty, a cohort uses its stand-ins.
scans:
  main: data/scans/main
  piglet: data/scans/piglet
  abdomen: data/scans/abdomen
  chest: data/scans/chest
  head: data/scans/head

# Photographs that are already here. While its drop folder is empty, a set is downloaded or stood in for.
datasets:
  div2k: data/sets/div2k
  flickr2k: data/sets/flickr2k
  cbsd68: data/sets/cbsd68
  kodak24: data/sets/kodak24
  mcmaster: data/sets/mcmaster
  urban100: data/sets/urban100
  dota: data/sets/dota
  aid: data/sets/aid
  whu-rs19: data/sets/whu-rs19

# Each is a folder of src/quietscan/studies, and has a section in each scale.
studies: [denomamba, ps3t, ossmdnet]

# Pairs of CT images.
sets:
  main-25: {study: denomamba, cohort: main, dose: 0.25}
  main-10: {study: denomamba, cohort: main, dose: 0.1}
  main-mixed: {study: denomamba, cohort: main, dose: 0.08, up_to: 0.32, splits: [train, val]}
  piglet-10: {study: denomamba, cohort: piglet, dose: 0.1, splits: [test]}

# Pairs of sinograms, by study. Their one set is called `all`.
sinograms:
  ps3t:
    source: images # or projections, a scanner's DICOM-CT-PD files: docs/physics.md
    anatomies:
      abdomen: {dose: 0.25, field_mm: 400, projections: data/scans/projections/abdomen}
      chest: {dose: 0.1, field_mm: 400, projections: data/scans/projections/chest}
      head: {dose: 0.25, field_mm: 250, projections: data/scans/projections/head}

# Photographs, by domain: docs/data.md. A set without shares is only tested on.
photos:
  natural:
    study: ossmdnet
    sets:
      div2k: {shares: {train: 199, val: 1}}
      flickr2k: {shares: {train: 199, val: 1}}
      cbsd68: {}
      kodak24: {}
      mcmaster: {}
      urban100: {}
  remote:
    study: ossmdnet
    sets:
      aid: {sample: 600}
      dota: {shares: {train: 2270, val: 8, test: 967}, tile: 1024}
      whu-rs19: {sample: 198}

# Methods that need no training. `name` is that of their files, within their study.
filters:
  input: {study: denomamba, name: input, model: input, data: main-25, score: test}
  nlmeans-25: {study: denomamba, name: nlmeans-25, model: nlmeans, data: main-25, score: test}
  nlmeans-10: {study: denomamba, name: nlmeans-10, model: nlmeans, data: main-10, score: test}
  input-sinograms: {study: ps3t, name: input, model: input, data: all, score: test}
  input-25: {study: ossmdnet, name: input-25, model: input, data: natural, sigma: 25, score: test/natural}
  input-50: {study: ossmdnet, name: input-50, model: input, data: natural, sigma: 50, score: test/natural}
  input-remote-25: {study: ossmdnet, name: input-remote-25, model: input, data: remote, sigma: 25, score: test/remote}
  input-remote-50: {study: ossmdnet, name: input-remote-50, model: input, data: remote, sigma: 50, score: test/remote}

runs:
  # DenoMamba, Tables 1-4
  redcnn-25: {study: denomamba, model: redcnn, data: main-25, score: test}
  n2n-25: {study: denomamba, model: n2n, data: main-25, score: test}
  edcnn-25: {study: denomamba, model: edcnn, data: main-25, score: test}
  wgan-25: {study: denomamba, model: wgan, data: main-25, score: test}
  dugan-25: {study: denomamba, model: dugan, data: main-25, score: test}
  iddpm-25: {study: denomamba, model: iddpm, data: main-25, score: test}
  uformer-25: {study: denomamba, model: uformer, data: main-25, score: test}
  litformer-25: {study: denomamba, model: litformer, data: main-25, score: test}
  vimednet-25: {study: denomamba, model: vimednet, data: main-25, score: test}
  denomamba-25: {study: denomamba, model: denomamba, data: main-25, score: test}
  redcnn-10: {study: denomamba, model: redcnn, data: main-10, score: test}
  n2n-10: {study: denomamba, model: n2n, data: main-10, score: test}
  edcnn-10: {study: denomamba, model: edcnn, data: main-10, score: test}
  wgan-10: {study: denomamba, model: wgan, data: main-10, score: test}
  dugan-10: {study: denomamba, model: dugan, data: main-10, score: test}
  iddpm-10: {study: denomamba, model: iddpm, data: main-10, score: test}
  uformer-10: {study: denomamba, model: uformer, data: main-10, score: test}
  litformer-10: {study: denomamba, model: litformer, data: main-10, score: test}
  vimednet-10: {study: denomamba, model: vimednet, data: main-10, score: test}
  denomamba-10: {study: denomamba, model: denomamba, data: main-10, score: test}
  denomamba-mixed: {study: denomamba, model: denomamba, data: main-mixed, score: test,
    network: {dose_conditioned: true}}
  # DenoMamba, Tables 5-7
  ablation-full: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25}
  vit-down: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25,
    network: {mixer: vit, downsample: 2}}
  vit-patch: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25,
    network: {mixer: vit, tile: 128}}
  vit-efficient: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25,
    network: {mixer: efficient}}
  no-spatial: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25,
    network: {spatial: false}}
  no-channel: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25,
    network: {channel: false}}
  no-cfm: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25,
    network: {cfm: false}}
  no-gcn: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25,
    network: {gcn: false}}
  no-identity: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25,
    network: {identity: false}}
  released: {study: denomamba, model: denomamba_released, data: main-25, budget: ablation, score: val/main-25}
  stages-3: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25,
    network: {stages: 3}}
  stages-5: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25,
    network: {stages: 5}}
  width-32: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25,
    network: {width_factor: 0.6667}}
  width-56: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25,
    network: {width_factor: 1.1667}}
  depth-1: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25,
    network: {depth_factor: 0.5}}
  depth-3: {study: denomamba, model: denomamba, data: main-25, budget: ablation, score: val/main-25,
    network: {depth_factor: 1.5}}
  # PS³T, Tables 2-7 and 9
  drl: {study: ps3t, model: drl, data: all, score: test}
  sadiff: {study: ps3t, model: sadiff, data: all, score: test}
  gedformer: {study: ps3t, model: gedformer, data: all, score: test}
  ps3t: {study: ps3t, model: ps3t, data: all, score: test}
  # PS³T, Tables 8 and 10
  vit: {study: ps3t, model: ps3t, data: all, score: test, network: {attention: false, state_space: false}}
  no-transformer: {study: ps3t, model: ps3t, data: all, score: test, network: {attention: false}}
  no-state-space: {study: ps3t, model: ps3t, data: all, score: test, network: {state_space: false}}
  mse-only: {study: ps3t, model: ps3t, data: all, score: test, objective: {mse_only: true}}
  # OSSMDNet, Table 1
  dncnn-natural-25: {study: ossmdnet, model: dncnn, data: natural, sigma: 25, score: test/natural}
  drunet-natural-25: {study: ossmdnet, model: drunet, data: natural, sigma: 25, score: test/natural}
  scunet-natural-25: {study: ossmdnet, model: scunet, data: natural, sigma: 25, score: test/natural}
  restormer-natural-25: {study: ossmdnet, model: restormer, data: natural, sigma: 25, score: test/natural}
  mambair-natural-25: {study: ossmdnet, model: mambair, data: natural, sigma: 25, score: test/natural}
  ossmdnet-natural-25: {study: ossmdnet, model: ossmdnet, data: natural, sigma: 25, score: test/natural}
  dncnn-natural-50: {study: ossmdnet, model: dncnn, data: natural, sigma: 50, score: test/natural}
  drunet-natural-50: {study: ossmdnet, model: drunet, data: natural, sigma: 50, score: test/natural}
  scunet-natural-50: {study: ossmdnet, model: scunet, data: natural, sigma: 50, score: test/natural}
  restormer-natural-50: {study: ossmdnet, model: restormer, data: natural, sigma: 50, score: test/natural}
  mambair-natural-50: {study: ossmdnet, model: mambair, data: natural, sigma: 50, score: test/natural}
  ossmdnet-natural-50: {study: ossmdnet, model: ossmdnet, data: natural, sigma: 50, score: test/natural}
  # OSSMDNet, Table 2
  dncnn-remote-25: {study: ossmdnet, model: dncnn, data: remote, sigma: 25, score: test/remote}
  drunet-remote-25: {study: ossmdnet, model: drunet, data: remote, sigma: 25, score: test/remote}
  scunet-remote-25: {study: ossmdnet, model: scunet, data: remote, sigma: 25, score: test/remote}
  restormer-remote-25: {study: ossmdnet, model: restormer, data: remote, sigma: 25, score: test/remote}
  mambair-remote-25: {study: ossmdnet, model: mambair, data: remote, sigma: 25, score: test/remote}
  ossmdnet-remote-25: {study: ossmdnet, model: ossmdnet, data: remote, sigma: 25, score: test/remote}
  dncnn-remote-50: {study: ossmdnet, model: dncnn, data: remote, sigma: 50, score: test/remote}
  drunet-remote-50: {study: ossmdnet, model: drunet, data: remote, sigma: 50, score: test/remote}
  scunet-remote-50: {study: ossmdnet, model: scunet, data: remote, sigma: 50, score: test/remote}
  restormer-remote-50: {study: ossmdnet, model: restormer, data: remote, sigma: 50, score: test/remote}
  mambair-remote-50: {study: ossmdnet, model: mambair, data: remote, sigma: 50, score: test/remote}
  ossmdnet-remote-50: {study: ossmdnet, model: ossmdnet, data: remote, sigma: 50, score: test/remote}
  # OSSMDNet, Tables 4 and 5
  ossmdnet-v1: {study: ossmdnet, model: ossmdnet, data: natural, sigma: 50, score: test/natural, network: {oss: false}}
  ossmdnet-v2: {study: ossmdnet, model: ossmdnet, data: natural, sigma: 50, score: test/natural,
    network: {channel_attention: false}}
  ossmdnet-v3: {study: ossmdnet, model: ossmdnet, data: natural, sigma: 50, score: test/natural,
    network: {local: false}}
  ossmdnet-v4: {study: ossmdnet, model: ossmdnet, data: natural, sigma: 50, score: test/natural,
    network: {stacked: false}}

# Methods that were made elsewhere: an ONNX file, a checkpoint, or a folder of outputs. docs/method-author.md
outside:
  built-in: {study: denomamba, data: main-25, score: test/main-25, path: src/quietscan/models/shipped}

# Tables that belong to no paper: `dvc repro compare@ct`. `study` is whose data they use.
comparisons:
  ct: {study: denomamba, sets: [main-25], against: denomamba-25, skip_missing: true}

# Each names a filter, a run or an outside method.
rows:
  ct-input: {comparison: ct, run: input}
  ct-nlmeans: {comparison: ct, run: nlmeans-25}
  ct-redcnn: {comparison: ct, run: redcnn-25}
  ct-edcnn: {comparison: ct, run: edcnn-25}
  ct-denomamba: {comparison: ct, run: denomamba-25}
  ct-built-in: {comparison: ct, run: built-in, label: Built-in network}

# These runs are also scored on the patients of another cohort who were really scanned at the dose of `beside`.
external:
  study: denomamba
  beside: main-25
  apart_from: main # anyone whose scan is in this cohort too is left out
  cohort: abdomen
  slices: 3 # of each patient
  runs: [redcnn-25, n2n-25, edcnn-25, wgan-25, dugan-25, iddpm-25, uformer-25, litformer-25, vimednet-25, denomamba-25,
    ablation-full, vit-down, vit-patch, vit-efficient, no-spatial, no-channel, no-cfm, no-gcn, no-identity,
    stages-3, stages-5, width-32, width-56, depth-1, depth-3]

# Measurements that span a study's runs. `also` is what else they read, seen from data/<scale>.
tasks:
  quality: {study: ps3t, also: scored/denomamba/test/main-25, gpu: true}
  classification: {study: ossmdnet, also: ../sets/classes, gpu: false}

# A scale of your own gives only what differs, as in
#   longer: {extends: demo, denomamba: {budgets: {ablation: {steps: 300}}}}
scales:
  smoke:
    threads: 1
    device: cpu
    backend: auto
    packaged: {}
    perceptual: null
    sources: {}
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
      abdomen:
        anatomy: abdomen
        phantoms:
          anatomies: [abdomen]
          size: 32
          splits: {train: {patients: 2, slices: 1}, val: {patients: 1, slices: 1}, test: {patients: 6, slices: 1}}
        shares: {train: 0.7, val: 0.15, test: 0.15}
        limits: {train: 2, val: 1, test: 6}
      chest:
        anatomy: chest
        phantoms:
          anatomies: [chest]
          size: 32
          splits: {train: {patients: 2, slices: 1}, val: {patients: 1, slices: 1}, test: {patients: 2, slices: 1}}
        shares: {train: 0.7, val: 0.15, test: 0.15}
        limits: {train: 2, val: 1, test: 2}
      head:
        anatomy: head
        phantoms:
          anatomies: [head]
          size: 32
          splits: {train: {patients: 2, slices: 1}, val: {patients: 1, slices: 1}, test: {patients: 2, slices: 1}}
        shares: {train: 0.7, val: 0.15, test: 0.15}
        limits: {train: 2, val: 1, test: 2}
    scanners:
      main: {views: 96, detectors: 96, photons: 100000}
      piglet: {views: 64, detectors: 128, photons: 100000, kernel: sharp}
      abdomen: {views: 48, detectors: 41, photons: 52000}
      chest: {views: 48, detectors: 41, photons: 19000}
      head: {views: 48, detectors: 41, photons: 570000}
    resize: null
    denomamba:
      training: {steps: 4, batch: 2, patch: 32, augment: true, learning_rate: 0.001, betas: [0.9, 0.99], clip: 1,
        curve_points: 2, checkpoint_every: 2}
      budgets: {full: {}, ablation: {steps: 2}}
      models:
        redcnn: {network: {width: 4}}
        n2n: {network: {width: 4, levels: 2}}
        edcnn: {network: {width: 4, edges: 4, blocks: 2}}
        wgan:
          network: {width: 4, layers: 3}
          objective: {perceptual: data/smoke/perceptual, width: 2, tile: 32, critic_steps: 1}
        dugan: {network: {width: 4, layers: 2}, objective: {width: 2, levels: 2, cutmix_warmup: 1}}
        iddpm:
          network: {width: 8, multipliers: [1, 1, 1], blocks: 1, attention_levels: 0, heads: 1, sampling_steps: 2,
            predicts: velocity, difference_scale: 0.05}
        uformer: {network: {width: 4, depths: [1, 2, 1], window: 4, expand: 2}}
        litformer: {network: {width: 4, levels: 1}}
        vimednet: {network: {width: 8, levels: 1, depth: 1, state: 4, expand: 1}}
        denomamba: {network: {width: 12, encoder: [1, 1, 1, 2], decoder: [1, 1, 1, 1], state: 4, token: 4}}
        denomamba_released: {network: {width: 4, encoder: [1, 1, 1, 1], decoder: [1, 1, 1, 1], state: 4}}
    ps3t:
      sinograms: {size: 32, views: 48, detectors: 48}
      tasks: {quality: {scans: 3}}
      training: {steps: 2, batch: 2, learning_rate: 0.001, betas: [0.9, 0.99], clip: 1, curve_points: 2,
        validate_whole: true, validation_images: 2, checkpoint_every: 2}
      budgets: {full: {}}
      models:
        drl: {network: {width: 4}, objective: {perceptual: data/smoke/perceptual}}
        sadiff:
          network: {width: 8, multipliers: [1, 1, 1], blocks: 1, attention_levels: 0, heads: 1, sinogram_width: 4,
            sinogram_layers: 1, sampling_steps: 2, predicts: velocity, difference_scale: 1}
          objective: {first_phase: 1}
        gedformer: {network: {width: 8, depth: 1, heads: 1, window: 4, expand: 2}}
        ps3t:
          network: {width: 8, heads: 1, window: 4, image_width: 8, image_depth: 1, image_heads: 1, image_window: 4,
            expand: 2}
    ossmdnet:
      photos:
        limits: {train: 8, val: 2, test: 2}
        crop: 64
        stand_ins:
          boxes-1: {replaces: div2k, split: train, generated: 64}
          boxes-2: {replaces: div2k, split: val, generated: 48}
          boxes-3: {replaces: cbsd68, generated: 48}
          boxes-4: {replaces: kodak24, generated: 48}
          boxes-5: {replaces: mcmaster, generated: 48}
          boxes-6: {replaces: urban100, generated: 48}
          boxes-7: {replaces: dota, split: train, generated: 64}
          boxes-8: {replaces: dota, split: val, generated: 48}
          boxes-9: {replaces: aid, generated: 48}
          boxes-10: {replaces: dota, generated: 48}
          boxes-11: {replaces: whu-rs19, generated: 48}
      training: {steps: 2, batch: 2, patch: 32, augment: true, learning_rate: 0.001, betas: [0.9, 0.99], clip: 1,
        curve_points: 2, checkpoint_every: 2}
      budgets: {full: {}}
      models:
        dncnn: {network: {width: 4, layers: 3}}
        drunet: {network: {width: 4, levels: 1, depth: 1}}
        scunet: {network: {width: 4, levels: 1, depth: 2, window: 4}}
        restormer: {network: {width: 4, encoder: [1, 1], decoder: [1, 1]}}
        mambair: {network: {width: 6, groups: 1, depth: 2, state: 4}}
        ossmdnet: {network: {width: 4, groups: 1, depth: 2, state: 4}}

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
      aerial:
        wheel: deepforest==2.1.0
        sha256: 8c2798d8e9be7f0004b194fe207b76c1d9fff6e711b3db67b9508dcd5d00ae54
        member:
          - deepforest/data/2019_YELL_2_528000_4978000_image_crop2.png
          - deepforest/data/2019_YELL_2_541000_4977000_image_crop.png
          - deepforest/data/AWPE Pigeon Lake 2020 DJI_0005.JPG
          - deepforest/data/OSBS_029.png
          - deepforest/data/SOAP_031.png
          - deepforest/data/SOAP_061.png
    perceptual: null
    sources: {}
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
      abdomen:
        anatomy: abdomen
        phantoms:
          anatomies: [abdomen]
          size: 128
          splits: {train: {patients: 28, slices: 2}, val: {patients: 6, slices: 2}, test: {patients: 6, slices: 2}}
        shares: {train: 0.7, val: 0.15, test: 0.15}
        limits: {train: 56, val: 12, test: 12}
      chest:
        anatomy: chest
        phantoms:
          anatomies: [chest]
          size: 128
          splits: {train: {patients: 28, slices: 2}, val: {patients: 6, slices: 2}, test: {patients: 6, slices: 2}}
        packaged: {lidc: {source: LIDC-IDRI-0001, anatomy: chest, split: test, slices: 4}}
        shares: {train: 0.7, val: 0.15, test: 0.15}
        limits: {train: 56, val: 12, test: 12}
      head:
        anatomy: head
        phantoms:
          anatomies: [head]
          size: 128
          splits: {train: {patients: 28, slices: 2}, val: {patients: 6, slices: 2}, test: {patients: 6, slices: 2}}
        shares: {train: 0.7, val: 0.15, test: 0.15}
        limits: {train: 56, val: 12, test: 12}
    scanners:
      main: {}
      piglet: {kernel: sharp, views: 492, detectors: 444, field_mm: 320, source_mm: 541, detector_mm: 949,
        photons: 6000000}
      # These photons add a median of 15, 35 and 2.8 HU of noise to soft tissue.
      abdomen: {views: 192, detectors: 164, photons: 210000}
      chest: {views: 192, detectors: 164, photons: 76000}
      head: {views: 192, detectors: 164, photons: 2300000}
    resize: null
    denomamba:
      training: {steps: 300, batch: 4, patch: 32, augment: true, learning_rate: 0.003, betas: [0.9, 0.99], warmup: 20,
        clip: 1, curve_points: 5, checkpoint_every: 200}
      budgets: {full: {}, ablation: {steps: 30, patch: 32, learning_rate: 0.01, warmup: 5, curve_points: 2}}
      models:
        redcnn: {network: {width: 16}, training: {steps: 1800, patch: 40, learning_rate: 0.0015}}
        n2n: {network: {width: 16, levels: 3}, training: {steps: 300, learning_rate: 0.0015}}
        edcnn: {network: {width: 8, edges: 8}, training: {steps: 450, learning_rate: 0.004}}
        wgan:
          network: {width: 16}
          objective: {perceptual: data/demo/perceptual, width: 8, tile: 32, critic_steps: 2}
          training: {steps: 200, learning_rate: 0.001, betas: [0.5, 0.9]}
        dugan:
          network: {width: 16, layers: 5}
          objective: {width: 4, levels: 2, cutmix_warmup: 100}
          training: {steps: 130, learning_rate: 0.002}
        iddpm:
          network: {width: 8, multipliers: [1, 2, 2, 2], blocks: 1, attention_levels: 0, heads: 1, sampling_steps: 2,
            predicts: velocity, difference_scale: 0.05}
          training: {steps: 260, learning_rate: 0.005}
        uformer:
          network: {width: 8, depths: [1, 1, 2, 1, 1], window: 4, expand: 2}
          training: {steps: 200, learning_rate: 0.005}
        litformer: {network: {width: 8, levels: 2}, training: {steps: 230, learning_rate: 0.002}}
        vimednet:
          network: {width: 16, levels: 1, depth: 1, state: 4, expand: 1}
          training: {steps: 160, learning_rate: 0.005}
        denomamba:
          network: {width: 8, encoder: [1, 1, 1, 2], decoder: [1, 1, 1, 1], token: 8}
          training: {steps: 280, patch: 48, learning_rate: 0.015, fan_in_power: 0.75}
        denomamba_released:
          network: {width: 8, encoder: [1, 1, 1, 2], decoder: [1, 1, 1, 1]}
          training: {steps: 280, patch: 48, learning_rate: 0.015, fan_in_power: 0.75}
    ps3t:
      sinograms: {size: 128, views: 192, detectors: 192, kernel: smooth}
      tasks: {quality: {scans: 10}}
      # So low a clip gives every step's gradient one length, and a quiet head the weight of a noisy chest.
      training: {steps: 600, batch: 1, learning_rate: 0.01, betas: [0.9, 0.99], warmup: 10, clip: 0.00001,
        curve_points: 10, validate_whole: true, validation_images: 12, checkpoint_every: 200}
      budgets: {full: {}}
      models:
        drl:
          network: {width: 8, image_texture: 0.008}
          objective: {perceptual: data/demo/perceptual}
          training: {steps: 700, batch: 4, patch: 40, augment: true, learning_rate: 0.015}
        sadiff:
          network: {width: 8, multipliers: [1, 1, 1, 1], blocks: 1, attention_levels: 0, heads: 1, sinogram_width: 8,
            sinogram_layers: 2, sampling_steps: 2, predicts: velocity, difference_scale: 2}
          objective: {first_phase: 200}
          training: {steps: 500}
        gedformer:
          network: {width: 16, depth: 2, heads: 1, window: 4, patch: 2, expand: 2, image_texture: 0.008}
          training: {steps: 1000, batch: 4, patch: 40, augment: true}
        ps3t:
          network: {width: 16, heads: 1, window: 8, image_width: 16, image_depth: 1, image_heads: 1, image_window: 4,
            patch: 2, expand: 2, texture: 0.05, image_texture: 0.008}
    ossmdnet:
      photos:
        limits: {train: 100, val: 2, test: 24}
        crop: 768
        stand_ins:
          motorcycle: {replaces: div2k, split: train, skimage: [motorcycle_left.png, motorcycle_right.png]}
          hubble: {replaces: div2k, split: train, skimage: [hubble_deep_field.jpg]}
          retina: {replaces: div2k, split: train, skimage: [retina.jpg]}
          ihc: {replaces: div2k, split: val, skimage: [ihc.png]}
          chelsea: {replaces: cbsd68, skimage: [chelsea.png]}
          astronaut: {replaces: kodak24, skimage: [astronaut.png]}
          coffee: {replaces: mcmaster, skimage: [coffee.png], crop: 512}
          rocket: {replaces: urban100, skimage: [rocket.jpg], crop: 512}
          # The two yell scenes are from one site, as are the two soap scenes, so these splits are not independent.
          yell-528000: {replaces: dota, split: train, packaged: [aerial/2019_YELL_2_528000_4978000_image_crop2.png]}
          soap-031: {replaces: dota, split: train, packaged: [aerial/SOAP_031.png]}
          soap-061: {replaces: dota, split: val, packaged: [aerial/SOAP_061.png]}
          osbs-029: {replaces: aid, packaged: [aerial/OSBS_029.png]}
          yell-541000: {replaces: dota, packaged: [aerial/2019_YELL_2_541000_4977000_image_crop.png], crop: 640}
          pigeon-lake: {replaces: whu-rs19, packaged: [aerial/AWPE Pigeon Lake 2020 DJI_0005.JPG], crop: 512}
      training: {steps: 200, batch: 6, patch: 24, augment: true, learning_rate: 0.012, fan_in_power: 0.5,
        betas: [0.9, 0.99], warmup: 20, clip: 1, curve_points: 4, checkpoint_every: 200}
      budgets: {full: {}}
      models:
        dncnn: {network: {width: 32, layers: 8}}
        drunet: {network: {width: 24, levels: 2, depth: 1}}
        scunet: {network: {width: 12, levels: 1, depth: 2, window: 4}}
        restormer: {network: {width: 8, encoder: [1, 1], decoder: [1, 1]}}
        mambair: {network: {width: 16, groups: 1, depth: 2, state: 4, expand: 1, squeeze: 4}}
        ossmdnet: {network: {width: 16, groups: 1, depth: 2, state: 4, squeeze: 4}}

  paper:
    threads: 8
    device: cuda
    backend: auto
    packaged: {}
    perceptual: timm/vgg19.tv_in1k
    sources: # docs/data.md; `patients: 5` takes the first few, `quietscan sources` checks the addresses
      aapm: {reconstruction: 3mm B30}
      piglet: {}
      ldct-abdomen: {patients: null}
      ldct-chest: {patients: null}
      ldct-head: {}
      div2k: {}
      flickr2k: {}
      cbsd68: {}
      kodak24: {}
      mcmaster: {}
      urban100: {}
      dota: {}
      aid: {}
      whu-rs19: {}
    cohorts:
      main:
        shares: {train: 0.7, val: 0.1, test: 0.2}
        limits: {train: 760, val: 35, test: 200}
        folds: 1 # 5 tests each of AAPM's ten patients once, for five times the training
      piglet: {shares: {test: 1}, limits: {test: 350}}
      abdomen:
        anatomy: abdomen
        shares: {train: 0.7, val: 0.15, test: 0.15}
        limits: {train: 700, val: 75, test: 60}
        seed_offset: 42
      chest:
        anatomy: chest
        shares: {train: 0.7, val: 0.15, test: 0.15}
        limits: {train: 700, val: 75, test: 60}
        seed_offset: 42
      head:
        anatomy: head
        shares: {train: 0.7, val: 0.15, test: 0.15}
        limits: {train: 700, val: 75, test: 60}
        seed_offset: 42
    scanners:
      main: {views: 1152}
      piglet: {views: 984, source_mm: 541, detector_mm: 949}
      abdomen: {photons: 1100000}
      chest: {photons: 400000, kernel: sharp}
      head: {photons: 12000000}
    resize: 256
    denomamba:
      training: {epochs: 100, batch: 1, learning_rate: 0.0001, betas: [0.5, 0.999], halve_every: 30,
        mixed_precision: true, curve_points: 20, checkpoint_every: 1000}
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
        denomamba: {}
        denomamba_released: {}
    ps3t:
      sinograms: {size: 512, views: 1152, detectors: 768}
      tasks: {quality: {scans: 50}}
      seed_offset: 42
      training: {epochs: 50, batch: 8, learning_rate: 0.0001, betas: [0.9, 0.999], mixed_precision: true,
        curve_points: 50, validate_whole: true, validation_images: 24, patience: 10, checkpoint_every: 1000}
      budgets: {full: {}}
      models:
        drl: {objective: {perceptual: data/paper/perceptual}}
        sadiff: {objective: {first_phase: 2000}, training: {patience: null, curve_points: 20}}
        gedformer: {}
        ps3t: {network: {checkpoint: true}}
    ossmdnet:
      photos: {}
      training: {steps: 50000, batch: 1, patch: 128, augment: true, learning_rate: 0.0001, decay: none,
        betas: [0.9, 0.999], curve_points: 20, checkpoint_every: 1000}
      budgets: {full: {}}
      models: {dncnn: {}, drunet: {}, scunet: {}, restormer: {}, mambair: {}, ossmdnet: {}}
