# Only what is confirmed is filled in. `data` names entries of src/quietscan/report/data_references.yaml.
subject: Low-dose CT images
paper:
  label: DenoMamba
  authors: [Ş. Öztürk, O. C. Duran, T. Çukur]
  title: "DenoMamba: A fused state-space model for low-dose CT denoising"
  arxiv: "2409.13094"
  year: 2024
data: [aapm, piglet, ldct, lidc-idri, pancreas-ct, ldct-benchmark]
methods:
  nlmeans:
    label: NL-means
    authors: [A. Buades, B. Coll, J.-M. Morel]
    title: A non-local algorithm for image denoising
    booktitle: CVPR
    year: 2005
  redcnn:
    label: RED-CNN
    authors: [H. Chen, others]
    title: Low-dose CT with a residual encoder-decoder convolutional neural network
    journal: IEEE Transactions on Medical Imaging
    volume: 36
    pages: 2524-2535
    year: 2017
    doi: 10.1109/TMI.2017.2715284
  n2n:
    label: N2N
    note: Reference 52 of the DenoMamba paper, which we could not identify. Ours is a U-Net of the Noise2Noise family.
  edcnn:
    label: EDCNN
    authors: [T. Liang, Y. Jin, Y. Li, T. Wang]
    title: "EDCNN: Edge enhancement-based densely connected network with compound loss for low-dose CT denoising"
    booktitle: ICSP
    pages: 193-198
    year: 2020
    doi: 10.1109/ICSP48669.2020.9320928
  wgan:
    label: WGAN
    authors: [Q. Yang, others]
    title: Low-dose CT image denoising using a generative adversarial network with Wasserstein distance and perceptual loss
    journal: IEEE Transactions on Medical Imaging
    volume: 37
    pages: 1348-1357
    year: 2018
    doi: 10.1109/TMI.2018.2827462
  dugan:
    label: DU-GAN
    authors: [Z. Huang, J. Zhang, Y. Zhang, H. Shan]
    title: "DU-GAN: Generative adversarial networks with dual-domain U-Net-based discriminators for low-dose CT denoising"
    journal: IEEE Transactions on Instrumentation and Measurement
    volume: 71
    pages: 1-12
    year: 2022
    doi: 10.1109/TIM.2021.3128703
  iddpm:
    label: IDDPM
    authors: [A. Q. Nichol, P. Dhariwal]
    title: Improved denoising diffusion probabilistic models
    booktitle: ICML
    pages: 8162-8171
    year: 2021
    arxiv: "2102.09672"
  uformer:
    label: Uformer
    authors: [Z. Wang, X. Cun, J. Bao, W. Zhou, J. Liu, H. Li]
    title: "Uformer: A general U-shaped transformer for image restoration"
    booktitle: CVPR
    pages: 17683-17693
    year: 2022
  litformer:
    label: LIT-Former
    authors: [Z. Chen, C. Niu, Q. Gao, G. Wang, H. Shan]
    title: "LIT-Former: Linking in-plane and through-plane transformers for simultaneous CT image denoising and deblurring"
    journal: IEEE Transactions on Medical Imaging
    year: 2024
  vimednet:
    label: ViMEDNet
    authors: [Huang, Zhong, Wei]
    journal: Medical Physics
    year: 2024
    note: Reference 32 of the DenoMamba paper. We could not confirm its title.
