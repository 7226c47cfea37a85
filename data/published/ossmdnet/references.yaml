# Only what is confirmed is filled in. `data` names entries of src/quietscan/report/data_references.yaml.
subject: Aerial and natural photographs
paper:
  label: OSSMDNet
  title: "OSSMDNet: An Omni-Selective Scanning Mechanism for a Remote Sensing Image Denoising Network Based on the State-Space Model"
  note: We could not confirm its authors, venue or DOI.
data: [div2k, flickr2k, cbsd68, kodak24, mcmaster, urban100, dota, aid, whu-rs19, scikit-image, deepforest]
methods:
  dncnn:
    label: DnCNN
    authors: [K. Zhang, W. Zuo, Y. Chen, D. Meng, L. Zhang]
    title: "Beyond a Gaussian denoiser: Residual learning of deep CNN for image denoising"
    journal: IEEE Transactions on Image Processing
    volume: 26
    pages: 3142-3155
    year: 2017
  drunet:
    label: DRUNet
    authors: [K. Zhang, Y. Li, W. Zuo, L. Zhang, L. Van Gool, R. Timofte]
    title: Plug-and-play image restoration with deep denoiser prior
    journal: IEEE Transactions on Pattern Analysis and Machine Intelligence
    volume: 44
    pages: 6360-6376
    year: 2021
  scunet:
    label: SCUNet
    authors: [K. Zhang, others]
    title: Practical blind image denoising via Swin-Conv-UNet and data synthesis
    journal: Machine Intelligence Research
    volume: 20
    pages: 822-836
    year: 2023
    doi: 10.1007/s11633-023-1466-0
  restormer:
    label: Restormer
    authors: [S. W. Zamir, A. Arora, S. Khan, M. Hayat, F. S. Khan, M.-H. Yang]
    title: "Restormer: Efficient transformer for high-resolution image restoration"
    booktitle: CVPR
    year: 2022
  mambair:
    label: MambaIR
    authors: [H. Guo, J. Li, T. Dai, Z. Ouyang, X. Ren, S.-T. Xia]
    title: "MambaIR: A simple baseline for image restoration with state-space model"
    booktitle: ECCV
    pages: 222-241
    year: 2024
    arxiv: "2402.15648"
