# The paper's claims in our words. docs/claims.md explains the keys.
unit: scene
headline: [best-natural-25, cbsd68-25-dncnn, cbsd68-25-restormer, cbsd68-25-drunet, cbsd68-25-scunet, cbsd68-25-mambair]
# DOTA's 1,869 public scenes give about 550 in the paper's proportion.
fewest_units: {cbsd68: 68, kodak24: 24, mcmaster: 18, urban100: 100, aid: 600, whu-rs19: 198, dota: 500}
variants:
  ossmdnet-v1: {network: {oss: false}}
  ossmdnet-v2: {network: {channel_attention: false}}
  ossmdnet-v3: {network: {local: false}}
  ossmdnet-v4: {network: {stacked: false}}
groups:
  both: &metrics [psnr, ssim]
  baselines: &baselines [dncnn, drunet, scunet, restormer, mambair]
  natural: &natural [cbsd68, kodak24, mcmaster, urban100]

metrics:
  psnr: {name: PSNR, unit: dB, training_sd: 0.2}
  ssim: {name: SSIM, digits: 4, training_sd: 0.005}
  accuracy: {name: relative overall accuracy, unit: "%", factor: 100, read: task}
  kappa: {name: relative kappa, unit: "%", factor: 100, read: task}
  parameters: {name: parameters, unit: million, better: -1, factor: 0.000001, read: parameters}
  seconds: {name: time per image, unit: s, better: -1, digits: 3, read: seconds}
  gflops: {name: operations on 128×128 pixels, unit: GFLOPs}

panels:
  natural/$set/$sigma: &photos
    each: {set: *natural, sigma: [25, 50]}
    title: Table 1 ($set, σ = $sigma)
    table: 1
    where: {scored_on: $set, sigma: $sigma}
    run: $key-natural-$sigma
    set: $set
    data: $set
    trained_on: [div2k, flickr2k]
    recipe: {sigma: $sigma, schedule.steps: 50000, schedule.batch: 1, schedule.patch: 128, schedule.learning_rate: 0.0001}
  remote/$set/$sigma:
    <<: *photos
    each: {set: [aid, dota, whu-rs19], sigma: [25, 50]}
    title: Table 2 ($set, σ = $sigma)
    table: 2
    run: $key-remote-$sigma
    trained_on: [dota]
  classes:
    <<: *photos
    each: {set: [dota], sigma: [50]}
    title: Table 3
    table: 3
    where: {}
    run: $key-remote-50
    runs: {input: input-remote-50}
    trained_on: [dota]
  ablation/$set:
    <<: *photos
    each: {set: *natural, sigma: [50]}
    title: Table 5 ($set)
    table: 5
    run: $key
    runs: {ossmdnet: ossmdnet-natural-50}

claims:
  - id: aid-25-mambair
    section: Abstract
    text: OSSMDNet gains $psnr dB PSNR and $ssim SSIM over MambaIR (read as AID at σ = 25, whose cells give both figures).
    <<: &gain {kind: gain, of: ossmdnet}
    panels: [remote/aid/25]
    over: [mambair]
    stated: {psnr: "0.14", ssim: "0.0033"}
  - id: best-natural-25
    section: Abstract, 4.3
    text: At σ = 25, OSSMDNet beats the five other networks on each natural test set.
    <<: &ranking {kind: ranking, of: ossmdnet, over: *baselines, metrics: *metrics}
    panels: [natural/*/25]
  - id: best-natural-50
    section: Abstract, 4.3
    text: At σ = 50, OSSMDNet beats the five other networks on each natural test set.
    <<: *ranking
    panels: [natural/*/50]
  - id: best-remote-25
    section: Abstract, 4.4
    text: At σ = 25, OSSMDNet beats the five other networks on each remote-sensing test set.
    <<: *ranking
    panels: [remote/*/25]
  - id: best-remote-50
    section: Abstract, 4.4
    text: At σ = 50, OSSMDNet beats the five other networks on each remote-sensing test set.
    <<: *ranking
    panels: [remote/*/50]

  - {id: cbsd68-25-dncnn, section: "4.3", <<: *gain, panels: [natural/cbsd68/25], over: [dncnn], stated: {psnr: "0.57"},
     text: "On CBSD68 at σ = 25, OSSMDNet gains $psnr dB PSNR over DnCNN."}
  - {id: cbsd68-25-restormer, section: "4.3", <<: *gain, panels: [natural/cbsd68/25], over: [restormer], stated: {psnr: "0.53"},
     text: "On CBSD68 at σ = 25, OSSMDNet gains $psnr dB PSNR over Restormer."}
  - {id: cbsd68-25-drunet, section: "4.3", <<: *gain, panels: [natural/cbsd68/25], over: [drunet], stated: {psnr: "0.14"},
     text: "On CBSD68 at σ = 25, OSSMDNet gains $psnr dB PSNR over DRUNet."}
  - {id: cbsd68-25-scunet, section: "4.3", <<: *gain, panels: [natural/cbsd68/25], over: [scunet], stated: {psnr: "0.11"},
     text: "On CBSD68 at σ = 25, OSSMDNet gains $psnr dB PSNR over SCUNet."}
  - {id: cbsd68-25-mambair, section: "4.3", <<: *gain, panels: [natural/cbsd68/25], over: [mambair], stated: {psnr: "0.04"},
     text: "On CBSD68 at σ = 25, OSSMDNet gains $psnr dB PSNR over MambaIR."}
  - {id: urban100-50-dncnn, section: "4.3", <<: *gain, panels: [natural/urban100/50], over: [dncnn], stated: {psnr: "1.92"},
     text: "On Urban100 at σ = 50, OSSMDNet gains $psnr dB PSNR over DnCNN."}
  - {id: urban100-50-restormer, section: "4.3", <<: *gain, panels: [natural/urban100/50], over: [restormer], stated: {psnr: "1.87"},
     text: "On Urban100 at σ = 50, OSSMDNet gains $psnr dB PSNR over Restormer."}
  - {id: urban100-50-drunet, section: "4.3", <<: *gain, panels: [natural/urban100/50], over: [drunet], stated: {psnr: "0.45"},
     text: "On Urban100 at σ = 50, OSSMDNet gains $psnr dB PSNR over DRUNet."}
  - {id: urban100-50-scunet, section: "4.3", <<: *gain, panels: [natural/urban100/50], over: [scunet], stated: {psnr: "0.63"},
     text: "On Urban100 at σ = 50, OSSMDNet gains $psnr dB PSNR over SCUNet."}
  - {id: urban100-50-mambair, section: "4.3", <<: *gain, panels: [natural/urban100/50], over: [mambair], stated: {psnr: "0.07"},
     text: "On Urban100 at σ = 50, OSSMDNet gains $psnr dB PSNR over MambaIR."}
  - {id: aid-25-dncnn, section: "4.4", <<: *gain, panels: [remote/aid/25], over: [dncnn], stated: {psnr: "0.49"},
     text: "On AID at σ = 25, OSSMDNet gains $psnr dB PSNR over DnCNN."}
  - {id: aid-25-restormer, section: "4.4", <<: *gain, panels: [remote/aid/25], over: [restormer], stated: {psnr: "0.12"},
     text: "On AID at σ = 25, OSSMDNet gains $psnr dB PSNR over Restormer."}
  - {id: aid-25-drunet, section: "4.4", <<: *gain, panels: [remote/aid/25], over: [drunet], stated: {psnr: "0.07"},
     text: "On AID at σ = 25, OSSMDNet gains $psnr dB PSNR over DRUNet."}
  - {id: aid-25-scunet, section: "4.4", <<: *gain, panels: [remote/aid/25], over: [scunet], stated: {psnr: "0.03"},
     text: "On AID at σ = 25, OSSMDNet gains $psnr dB PSNR over SCUNet."}
  - {id: whu-rs19-25-drunet, section: "4.4", <<: *gain, panels: [remote/whu-rs19/25], over: [drunet], stated: {psnr: "0.10"},
     text: "On WHU-RS19 at σ = 25, OSSMDNet gains $psnr dB PSNR over DRUNet."}
  - {id: dota-50-dncnn, section: "4.4", <<: *gain, panels: [remote/dota/50], over: [dncnn], stated: {psnr: "1.08"},
     text: "On DOTA at σ = 50, OSSMDNet gains $psnr dB PSNR over DnCNN."}
  - {id: dota-50-restormer, section: "4.4", <<: *gain, panels: [remote/dota/50], over: [restormer], stated: {psnr: "1.23"},
     text: "On DOTA at σ = 50, OSSMDNet gains $psnr dB PSNR over Restormer."}
  - {id: dota-50-drunet, section: "4.4", <<: *gain, panels: [remote/dota/50], over: [drunet], stated: {psnr: "0.11"},
     text: "On DOTA at σ = 50, OSSMDNet gains about $psnr dB PSNR over DRUNet."}
  - {id: dota-50-scunet, section: "4.4", <<: *gain, panels: [remote/dota/50], over: [scunet], stated: {psnr: "0.09"},
     text: "On DOTA at σ = 50, OSSMDNet gains about $psnr dB PSNR over SCUNet."}
  - id: natural-lead-grows
    section: "4.3"
    text: On natural images, OSSMDNet's mean lead is larger at σ = 50 than at σ = 25.
    <<: &grows {kind: gain, of: ossmdnet, over: *baselines, metrics: [psnr]}
    panels: [natural/*/50]
    minus: [natural/*/25]
  - id: remote-lead-grows
    section: "4.4"
    text: On remote-sensing images, OSSMDNet's mean lead is larger at σ = 50 than at σ = 25.
    <<: *grows
    panels: [remote/*/50]
    minus: [remote/*/25]
  - id: whu-lead-larger
    section: "4.4"
    text: At σ = 25, OSSMDNet's lead over DRUNet is larger on WHU-RS19 than on AID.
    <<: *grows
    over: [drunet]
    panels: [remote/whu-rs19/25]
    minus: [remote/aid/25]

  - id: classes-best
    section: "4.5"
    text: A pixel classifier does best on OSSMDNet's output.
    <<: *ranking
    panels: [classes]
    metrics: [accuracy, kappa]
    untestable: &scene the paper classifies one scene, and gives neither the scene nor its labels
  - id: classes-gain
    section: "4.5"
    text: In that classification, OSSMDNet gains $accuracy% relative accuracy and $kappa% relative kappa over MambaIR.
    <<: *gain
    panels: [classes]
    over: [mambair]
    stated: {accuracy: "1.43", kappa: "0.66"}
    untestable: *scene
  - {id: classes-input, section: "4.5", <<: &kept {kind: value, panels: [classes], untestable: *scene}, of: input, stated: {accuracy: "77.10", kappa: "47.60"},
     text: "On the noisy image, the classifier keeps $accuracy% of its accuracy and $kappa% of its kappa on the clean image."}
  - {id: classes-dncnn, section: "4.5", <<: *kept, of: dncnn, stated: {accuracy: "92.96", kappa: "84.06"},
     text: "After DnCNN, the classifier keeps $accuracy% of its accuracy and $kappa% of its kappa on the clean image."}
  - {id: classes-drunet, section: "4.5", <<: *kept, of: drunet, stated: {accuracy: "95.47", kappa: "91.51"},
     text: "After DRUNet, the classifier keeps $accuracy% of its accuracy and $kappa% of its kappa on the clean image."}
  - {id: classes-scunet, section: "4.5", <<: *kept, of: scunet, stated: {accuracy: "96.57", kappa: "93.42"},
     text: "After SCUNet, the classifier keeps $accuracy% of its accuracy and $kappa% of its kappa on the clean image."}
  - {id: classes-restormer, section: "4.5", <<: *kept, of: restormer, stated: {accuracy: "97.83", kappa: "96.21"},
     text: "After Restormer, the classifier keeps $accuracy% of its accuracy and $kappa% of its kappa on the clean image."}
  - {id: classes-mambair, section: "4.5", <<: *kept, of: mambair, stated: {accuracy: "98.33", kappa: "97.77"},
     text: "After MambaIR, the classifier keeps $accuracy% of its accuracy and $kappa% of its kappa on the clean image."}
  - {id: classes-ossmdnet, section: "4.5", <<: *kept, of: ossmdnet, stated: {accuracy: "99.76", kappa: "98.43"},
     text: "After OSSMDNet, the classifier keeps $accuracy% of its accuracy and $kappa% of its kappa on the clean image."}

  - id: no-scan
    section: "4.6"
    text: Removing the omni-selective scan costs $psnr dB PSNR on average over the four natural sets at σ = 50.
    <<: *gain
    panels: [ablation/*]
    over: [ossmdnet-v1]
    stated: {psnr: "0.60"}
  - id: no-channel-attention
    section: "4.6"
    text: Removing channel attention costs $psnr dB PSNR on average over the four natural sets at σ = 50.
    <<: *gain
    panels: [ablation/*]
    over: [ossmdnet-v2]
    stated: {psnr: "0.02"}
  - id: no-local-block
    section: "4.6"
    text: Removing the local residual block costs $psnr dB PSNR on average over the four natural sets at σ = 50.
    <<: *gain
    panels: [ablation/*]
    over: [ossmdnet-v3]
    stated: {psnr: "0.14"}
  - id: no-stacking
    section: "4.6"
    text: One module in each group, not six, costs $psnr dB PSNR on average over the four natural sets at σ = 50.
    <<: *gain
    panels: [ablation/*]
    over: [ossmdnet-v4]
    stated: {psnr: "0.31"}

  - id: size
    section: "3.6"
    text: OSSMDNet has about $parameters million parameters.
    <<: &value {kind: value, of: ossmdnet}
    panels: [natural/cbsd68/25]
    stated: {parameters: "4"}
    untestable: the paper gives no widths, so those of our full-sized network were chosen to match this count
  - id: smaller
    section: "3.6"
    text: OSSMDNet is no larger than the transformer denoisers.
    <<: *ranking
    panels: [natural/cbsd68/25]
    over: [scunet, restormer]
    metrics: [parameters]
    untestable: the paper gives no widths, so those of our full-sized network were chosen to match its count
  - id: operations
    section: "3.6"
    text: OSSMDNet needs about $gflops GFLOPs for a patch.
    <<: *value
    stated: {gflops: "64"}
    untestable: the paper gives no widths, on which the count depends
  - id: faster
    section: 3.6, 5
    text: OSSMDNet takes less time for an image than the other networks.
    <<: *ranking
    panels: [natural/cbsd68/25]
    metrics: [seconds]
    untestable: the paper gives no times, and they depend on the processor and the kernels
  - id: linear
    section: Abstract, 3.6
    text: OSSMDNet's cost grows linearly with the number of pixels, and it needs less memory than its rivals.
    <<: *value
    untestable: the paper measures neither scaling nor memory, and neither does the pipeline
  - id: real-noise
    section: "3.6"
    text: OSSMDNet's performance is stable under real-world noise.
    <<: *value
    untestable: the paper names no data with real noise
