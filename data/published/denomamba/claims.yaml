# The paper's claims in our words. docs/claims.md explains the keys.
unit: patient
headline: [best-25, convolutional-25, generative-25, contextual-25]
variants:
  vit-down: {network: {mixer: vit, downsample: 2}}
  vit-patch: {network: {mixer: vit, tile: 128}}
  vit-efficient: {network: {mixer: efficient}}
  no-spatial: {network: {spatial: false}}
  no-channel: {network: {channel: false}}
  no-cfm: {network: {cfm: false}}
  no-gcn: {network: {gcn: false}}
  no-identity: {network: {identity: false}}
  stages-3: {network: {stages: 3}}
  stages-5: {network: {stages: 5}}
  width-32: {network: {width_factor: 0.6667}}
  width-56: {network: {width_factor: 1.1667}}
  depth-1: {network: {depth_factor: 0.5}}
  depth-3: {network: {depth_factor: 1.5}}
groups:
  all three: &metrics [psnr, ssim, rmse]
  convolutional: &convolutional [redcnn, n2n, edcnn]
  generative: &generative [wgan, dugan, iddpm]
  contextual: &contextual [uformer, litformer, vimednet]
  baselines: &baselines [redcnn, n2n, edcnn, wgan, dugan, iddpm, uformer, litformer, vimednet]

metrics:
  psnr: {name: PSNR, unit: dB, training_sd: 0.2}
  ssim: {name: SSIM, unit: "%", factor: 100, training_sd: 0.2}
  rmse:
    {name: RMSE, unit: "%", better: -1, factor: 100, training_sd: 0.03,
     unscaled: "the paper's RMSE does not follow from its PSNR, so its unit is unknown"}
  seconds: {name: time per slice, unit: s, better: -1, read: seconds}

panels:
  same/25: &aapm
    title: Table 1
    table: 1
    run: $key-25
    set: main-25
    data: aapm
    trained_on: [aapm]
    params: {<<: &sizes {scales.<scale>.resize: 256}, sets.main-25.dose: 0.25}
    recipe: {<<: &schedule {schedule.epochs: 100, schedule.learning_rate: 0.0001, schedule.halve_every: 30}, data: main-25}
    images: 760
  same/10:
    {<<: *aapm, title: Table 2, table: 2, run: $key-10, set: main-10, params: {<<: *sizes, sets.main-10.dose: 0.1},
     recipe: {<<: *schedule, data: main-10}}
  piglet/$dose:
    <<: *aapm
    each: {dose: [25, 10]}
    title: Table 3 (trained at $dose%)
    table: 3
    where: {trained_on: main-$dose}
    run: $key-$dose
    set: piglet-10
    data: piglet
    remark: (its own low dose)
    params: {<<: *sizes, sets.main-$dose.dose: 0.$dose, sets.piglet-10.dose: 0.1}
    recipe: {<<: *schedule, data: main-$dose}
  shift/down: &shift
    <<: *aapm
    title: Table 4 (25% to 10%)
    table: 4
    where: {trained_on: main-25}
    set: main-10
    params: {<<: *sizes, sets.main-25.dose: 0.25, sets.main-10.dose: 0.1}
  shift/up:
    {<<: *shift, title: Table 4 (10% to 25%), where: {trained_on: main-10}, run: $key-10, set: main-25,
     recipe: {<<: *schedule, data: main-10}}
  table$n:
    <<: *aapm
    each: {n: [5, 6, 7]}
    title: Table $n
    table: $n
    run: $key
    runs: {denomamba: ablation-full, stages-4: ablation-full, width-48: ablation-full, depth-2: ablation-full}
    split: val

claims:
  - id: overall
    section: Abstract
    text: DenoMamba gains $psnr dB PSNR, $ssim% SSIM and $rmse% RMSE over the nine baselines on average (read as the mean of Tables 1–4).
    <<: &gain {kind: gain, of: denomamba}
    panels: [same/*, same/*, piglet/*, shift/*]
    over: *baselines
    stated: {psnr: "1.6", ssim: "1.7", rmse: "2.6"}

  - id: best-25
    section: "5.1"
    text: At 25% dose, DenoMamba beats every baseline (p < 0.05).
    <<: &ranking {kind: ranking, of: denomamba, metrics: *metrics}
    panels: [same/25]
    over: *baselines
  - id: convolutional-25
    section: "5.1"
    text: At 25% dose, DenoMamba gains $psnr dB PSNR, $ssim% SSIM and $rmse% RMSE over the convolutional baselines.
    <<: *gain
    panels: [same/25]
    over: *convolutional
    stated: {psnr: "1.8", ssim: "0.8", rmse: "1.7"}
  - id: generative-25
    section: "5.1"
    text: At 25% dose, DenoMamba gains $psnr dB PSNR, $ssim% SSIM and $rmse% RMSE over the generative baselines.
    <<: *gain
    panels: [same/25]
    over: *generative
    stated: {psnr: "2.4", ssim: "1.8", rmse: "2.3"}
  - id: contextual-25
    section: "5.1"
    text: At 25% dose, DenoMamba gains $psnr dB PSNR, $ssim% SSIM and $rmse% RMSE over the transformer and state-space baselines.
    <<: *gain
    panels: [same/25]
    over: *contextual
    stated: {psnr: "1.5", ssim: "0.7", rmse: "1.3"}

  - id: best-10
    section: "5.1"
    text: At 10% dose, DenoMamba beats every baseline (p < 0.05).
    <<: *ranking
    panels: [same/10]
    over: *baselines
  - id: convolutional-10
    section: "5.1"
    text: At 10% dose, DenoMamba gains $psnr dB PSNR, $ssim% SSIM and $rmse% RMSE over the convolutional baselines.
    <<: *gain
    panels: [same/10]
    over: *convolutional
    stated: {psnr: "1.9", ssim: "1.6", rmse: "2.5"}
  - id: generative-10
    section: "5.1"
    text: At 10% dose, DenoMamba gains $psnr dB PSNR, $ssim% SSIM and $rmse% RMSE over the generative baselines.
    <<: *gain
    panels: [same/10]
    over: *generative
    stated: {psnr: "2.0", ssim: "1.8", rmse: "2.6"}
  - id: contextual-10
    section: "5.1"
    text: At 10% dose, DenoMamba gains $psnr dB PSNR, $ssim% SSIM and $rmse% RMSE over the transformer and state-space baselines.
    <<: *gain
    panels: [same/10]
    over: *contextual
    stated: {psnr: "1.4", ssim: "1.5", rmse: "1.8"}

  - id: best-piglet
    section: "5.2"
    text: On the Piglet scans, trained at either dose, DenoMamba beats every baseline (p < 0.05).
    <<: *ranking
    panels: [piglet/*]
    over: *baselines
  - id: convolutional-piglet
    section: "5.2"
    text: On the Piglet scans, trained at either dose, DenoMamba gains $psnr dB PSNR, $ssim% SSIM and $rmse% RMSE over the convolutional baselines.
    <<: *gain
    panels: [piglet/*]
    over: *convolutional
    stated: {psnr: "1.3", ssim: "1.8", rmse: "3.5"}
  - id: generative-piglet
    section: "5.2"
    text: On the Piglet scans, trained at either dose, DenoMamba gains $psnr dB PSNR, $ssim% SSIM and $rmse% RMSE over the generative baselines.
    <<: *gain
    panels: [piglet/*]
    over: *generative
    stated: {psnr: "2.5", ssim: "4.5", rmse: "7.8"}
  - id: contextual-piglet
    section: "5.2"
    text: On the Piglet scans, trained at either dose, DenoMamba gains $psnr dB PSNR, $ssim% SSIM and $rmse% RMSE over the transformer and state-space baselines.
    <<: *gain
    panels: [piglet/*]
    over: *contextual
    stated: {psnr: "1.0", ssim: "1.5", rmse: "2.0"}
  - id: piglet-alike
    section: "5.2"
    text: On the Piglet scans, DenoMamba's lead is comparable for the two training doses.
    <<: *gain
    kind: value
    panels: [piglet/25]
    minus: [piglet/10]
    over: *baselines
    metrics: [psnr]
    untestable: the paper does not say how close is comparable
  - id: piglet-prefers-25
    section: "5.2"
    text: On the Piglet scans, DenoMamba scores higher when trained at 25% dose than at 10%.
    <<: *gain
    panels: [piglet/25]
    minus: [piglet/10]
    metrics: *metrics

  - id: best-shift
    section: "5.2"
    text: At the dose that it was not trained on, in both directions, DenoMamba beats every baseline (p < 0.05).
    <<: *ranking
    panels: [shift/*]
    over: *baselines
  - id: convolutional-shift
    section: "5.2"
    text: At the dose that it was not trained on, in both directions, DenoMamba gains $psnr dB PSNR, $ssim% SSIM and $rmse% RMSE over the convolutional baselines.
    <<: *gain
    panels: [shift/*]
    over: *convolutional
    stated: {psnr: "1.2", ssim: "1.5", rmse: "1.9"}
  - id: generative-shift
    section: "5.2"
    text: At the dose that it was not trained on, in both directions, DenoMamba gains $psnr dB PSNR, $ssim% SSIM and $rmse% RMSE over the generative baselines.
    <<: *gain
    panels: [shift/*]
    over: *generative
    stated: {psnr: "1.8", ssim: "2.0", rmse: "2.6"}
  - id: contextual-shift
    section: "5.2"
    text: At the dose that it was not trained on, in both directions, DenoMamba gains $psnr dB PSNR, $ssim% SSIM and $rmse% RMSE over the transformer and state-space baselines.
    <<: *gain
    panels: [shift/*]
    over: *contextual
    stated: {psnr: "0.8", ssim: "0.8", rmse: "1.3"}
  - id: shift-direction
    section: "5.2"
    text: DenoMamba's lead is generally larger when the test dose is below the training dose than when it is above.
    <<: *gain
    panels: [shift/down]
    minus: [shift/up]
    over: *baselines
    metrics: *metrics

  - id: transformers
    section: "5.3"
    text: DenoMamba beats its three transformer variants (p < 0.05).
    <<: *ranking
    panels: [table5]
    over: [vit-down, vit-patch, vit-efficient]
  - id: efficient-closest
    section: "5.3"
    text: The downsampled and the patched ViT fall further behind than the efficient transformer.
    <<: *ranking
    of: vit-efficient
    panels: [table5]
    over: [vit-down, vit-patch]
  - id: faster
    section: "5.3"
    text: DenoMamba takes less time per slice than the downsampled and the patched ViT.
    <<: *ranking
    panels: [table5]
    over: [vit-down, vit-patch]
    metrics: [seconds]
    untestable: &hardware times depend on the processor and the kernels, and ours are not the paper's
  - id: efficient-fastest
    section: "5.3"
    text: The efficient transformer is the fastest of the four.
    <<: *ranking
    of: vit-efficient
    panels: [table5]
    over: [vit-down, vit-patch, denomamba]
    metrics: [seconds]
    untestable: *hardware
  - id: time
    section: Table 5
    text: DenoMamba takes $seconds s per slice on an RTX 3090.
    kind: value
    of: denomamba
    panels: [table5]
    stated: {seconds: "0.15"}
    untestable: *hardware
  - id: no-spatial
    section: "5.3"
    text: DenoMamba is worse without the spatial state-space module (p < 0.05).
    <<: *ranking
    panels: [table6]
    over: [no-spatial]
  - id: no-channel
    section: "5.3"
    text: DenoMamba is worse without the channel state-space module (p < 0.05).
    <<: *ranking
    panels: [table6]
    over: [no-channel]
  - id: no-cfm
    section: "5.3"
    text: DenoMamba is worse without the convolutional fusion (p < 0.05).
    <<: *ranking
    panels: [table6]
    over: [no-cfm]
  - id: no-gcn
    section: "5.3"
    text: DenoMamba is worse without the gated convolutions (p < 0.05).
    <<: *ranking
    panels: [table6]
    over: [no-gcn]
  - id: no-identity
    section: "5.3"
    text: DenoMamba is worse without the identity path (p < 0.05).
    <<: *ranking
    panels: [table6]
    over: [no-identity]
  - id: near-optimal
    section: "5.3"
    text: The chosen stages, width and depths are close to the best of those tried (read as within 0.1 dB).
    <<: *ranking
    panels: [table7]
    of: stages-4
    over: [stages-3, stages-5, width-32, width-56, depth-1, depth-3]
    metrics: [psnr]
    margin: 0.1
