# The paper's claims in our words. docs/claims.md explains the keys.
unit: patient
headline: [best-abdomen, best-chest]
fewest_units: {ldct-abdomen: 15, ldct-chest: 15, ldct-head: 15}
variants:
  vit: {network: {attention: false, state_space: false}}
  no-transformer: {network: {attention: false}}
  no-state-space: {network: {state_space: false}}
  mse-only: {objective: {mse_only: true}}
groups:
  all three: &metrics [ssim, psnr, rmse]
  baselines: &baselines [drl, sadiff, gedformer]
  ablations: &ablations [vit, no-state-space, no-transformer]
  anatomies: &anatomies [abdomen, head, chest]
  epochs: &epochs [1, 5, 10, 15, 20, 25, 30, 35, 40, 45, 50]

metrics:
  ssim: {name: SSIM, digits: 4, training_sd: 0.01, unscaled: &range "the paper does not state the range that it scales images to"}
  psnr: {name: PSNR, unit: dB, training_sd: 0.2}
  rmse: {name: RMSE, better: -1, digits: 4, training_sd: 0.0005, unscaled: *range}
  loss: {name: reconstruction loss (ours in HU), better: -1, digits: 4, read: curve}
  parameters: {name: parameters, unit: million, factor: 0.000001, read: parameters}
  seconds: {name: time per slice, unit: s, better: -1, digits: 3, read: seconds}
  hours: {name: training time, unit: h, better: -1, read: hours}

panels:
  main/abdomen: &mayo
    title: Table 2 (abdomen)
    table: 2
    set: abdomen
    data: ldct-abdomen
    remark: (scanner's projections)
    trained_on: [ldct-abdomen]
    params:
      sinograms.ps3t.anatomies.abdomen.dose: 0.25
      sinograms.ps3t.anatomies.chest.dose: 0.1
      sinograms.ps3t.anatomies.head.dose: 0.25
      scales.<scale>.ps3t.sinograms.size: 512
    recipe: {schedule.epochs: 50, schedule.batch: 8, schedule.learning_rate: 0.0001}
  main/head: {<<: *mayo, title: Table 3 (head), table: 3, set: head, data: ldct-head, trained_on: [ldct-head]}
  main/chest: {<<: *mayo, title: Table 4 (chest), table: 4, set: chest, data: ldct-chest, trained_on: [ldct-chest]}
  ablation/$part:
    <<: *mayo
    each: {part: *anatomies}
    title: Table 8 ($part)
    table: 8
    where: {scored_on: $part}
    set: $part
    data: ldct-$part
    trained_on: [ldct-$part]
  table$n/$epoch:
    <<: *mayo
    each: {n: [9, 10], epoch: *epochs}
    title: Table $n (epoch $epoch)
    table: $n
    where: {epoch: $epoch}
    epoch: $epoch
    trained_on: [ldct-abdomen, ldct-head, ldct-chest]

claims:
  - id: best-abdomen
    section: Abstract, 3.1
    text: On the abdomen, PS³T beats DRL, SADiff and GEDFormer (p < 0.05 over 15 patients).
    <<: &ranking {kind: ranking, of: ps3t, metrics: *metrics}
    panels: [main/abdomen]
    over: *baselines
  - id: best-head
    section: Abstract, 3.1
    text: On the head, PS³T beats DRL, SADiff and GEDFormer (p < 0.05 over 15 patients).
    <<: *ranking
    panels: [main/head]
    over: *baselines
  - id: best-chest
    section: Abstract, 3.1
    text: On the chest, PS³T beats DRL, SADiff and GEDFormer (p < 0.05 over 15 patients).
    <<: *ranking
    panels: [main/chest]
    over: *baselines
  - id: score-abdomen
    section: Abstract, 3.1
    text: PS³T scores $ssim SSIM, $psnr dB PSNR and $rmse RMSE on the abdomen.
    <<: &score {kind: value, of: ps3t, untestable: *range}
    panels: [main/abdomen]
    stated: {ssim: "0.9020", psnr: "42.40", rmse: "0.0076"}
  - id: score-head
    section: "3.1"
    text: PS³T scores $ssim SSIM, $psnr dB PSNR and $rmse RMSE on the head.
    <<: *score
    panels: [main/head]
    stated: {ssim: "0.7180", psnr: "42.25", rmse: "0.0078"}
  - id: score-chest
    section: "3.1"
    text: PS³T scores $ssim SSIM, $psnr dB PSNR and $rmse RMSE on the chest.
    <<: *score
    panels: [main/chest]
    stated: {ssim: "0.7980", psnr: "36.10", rmse: "0.0152"}
  - id: abdomen-lowest-error
    section: Abstract
    text: PS³T's error is lowest on the abdomen, below even the head's.
    kind: gain
    of: ps3t
    panels: [main/abdomen]
    minus: [main/head]
    metrics: [rmse]
    untestable: *range
  - id: chest-hardest
    section: "3.1"
    text: The chest is the hardest of the three anatomies.
    <<: *ranking
    panels: [main/abdomen, main/head]
    minus: [main/chest]
    metrics: [psnr]
    untestable: *range

  - id: state-space
    section: "3.2"
    text: The state-space module alone improves on the plain ViT in every anatomy.
    <<: *ranking
    of: no-transformer
    panels: [ablation/*]
    over: [vit]
  - id: state-space-gain
    section: "3.2"
    text: On the abdomen, the state-space module alone gains $ssim SSIM and $rmse RMSE over the plain ViT.
    kind: gain
    of: no-transformer
    panels: [ablation/abdomen]
    over: [vit]
    stated: {ssim: "0.0180", rmse: "0.0014"}
    derived: true
  - id: attention
    section: "3.2"
    text: Photon-aware attention alone beats both the plain ViT and the state-space module alone.
    <<: *ranking
    of: no-state-space
    panels: [ablation/*]
    over: [vit, no-transformer]
    metrics: [ssim, psnr]
  - id: both
    section: "3.2"
    text: Trained on squared error alone, the two modules together beat either one.
    <<: *ranking
    of: mse-only
    panels: [ablation/*]
    over: [no-transformer, no-state-space]
  - id: full-loss
    section: "3.2"
    text: With its reconstruction loss, PS³T beats every ablation in every anatomy.
    <<: *ranking
    panels: [ablation/*]
    over: [vit, no-state-space, no-transformer, mse-only]
  - id: full-loss-gain
    section: "3.2"
    text: On the abdomen, the reconstruction loss gains $ssim SSIM, $psnr dB PSNR and $rmse RMSE over squared error alone.
    kind: gain
    of: ps3t
    panels: [ablation/abdomen]
    over: [mse-only]
    stated: {ssim: "0.0040", psnr: "0.60", rmse: "0.0004"}
    derived: true

  - id: loss-baselines
    section: Abstract, 3.3
    text: From the first epoch to the last, PS³T's reconstruction loss is below every baseline's.
    <<: &curves {kind: ranking, of: ps3t, metrics: [loss]}
    panels: [table9/*]
    over: *baselines
  - id: loss-ablations
    section: "3.3"
    text: From the first epoch to the last, PS³T's reconstruction loss is below every ablation's.
    <<: *curves
    panels: [table10/*]
    over: *ablations
  - id: loss-modules
    section: "3.3"
    text: The state-space module alone ends with a lower loss than attention alone and the plain ViT.
    <<: *curves
    of: no-transformer
    panels: [table10/50]
    over: [no-state-space, vit]
  - id: loss-vit-highest
    section: "3.3"
    text: Attention alone keeps the loss below the plain ViT's throughout training.
    <<: *curves
    of: no-state-space
    panels: [table10/*]
    over: [vit]
  - id: loss-falls
    section: "3.3"
    text: PS³T's reconstruction loss falls between the first epoch and the last.
    <<: *curves
    kind: gain
    panels: [table9/50]
    minus: [table9/1]
  - id: loss-lead-grows
    section: "3.3"
    text: PS³T's lead in loss over the baselines grows with training (read as a share of their loss).
    <<: *curves
    kind: gain
    panels: [table9/50]
    minus: [table9/1]
    over: *baselines
    share: true
  - id: loss-separation-grows
    section: "3.3"
    text: PS³T's lead in loss over its ablations grows late in training (read as a share of their loss).
    <<: *curves
    kind: gain
    panels: [table10/50]
    minus: [table10/25]
    over: *ablations
    share: true
  - id: loss-reduction
    section: "3.3"
    text: PS³T's final loss is $loss% lower than the plain ViT's.
    kind: gain
    of: ps3t
    panels: [table10/50]
    over: [vit]
    share: true
    stated: {loss: "82"}
  - id: final-loss
    section: Abstract, 3.3
    text: PS³T's reconstruction loss ends at $loss.
    <<: *score
    panels: [table9/50]
    stated: {loss: "0.0128"}

  - id: size
    section: "2.6"
    text: PS³T has about $parameters million parameters.
    <<: *score
    panels: [main/abdomen]
    stated: {parameters: "4.2"}
    untestable: the paper gives no widths, so those of our full-sized network were chosen to match this count
  - id: time
    section: "2.6"
    text: On an RTX 5070, PS³T takes $seconds s for a slice and $hours h for its 50 epochs.
    <<: *score
    panels: [main/abdomen]
    stated: {seconds: "0.0228", hours: "8.2"}
    untestable: times depend on the processor and the kernels, and ours are not the paper's
  - id: linear
    section: Abstract, 2.6
    text: The projection encoder's cost grows linearly with the number of views.
    <<: *score
    untestable: the paper measures no scaling, and neither does the pipeline
