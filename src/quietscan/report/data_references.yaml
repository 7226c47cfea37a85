# The data sets and protocols that studies cite, each once. A study lists its own under `data` in
# data/published/<study>/references.yaml.
aapm:
  label: AAPM 2016
  authors: [C. H. McCollough, others]
  title: "Low-dose CT for the detection and classification of metastatic liver lesions: Results of the 2016 Low Dose CT Grand Challenge"
  journal: Medical Physics
  volume: 44
  pages: e339-e352
  year: 2017
piglet:
  label: Piglet
  authors: [X. Yi, P. Babyn]
  title: Sharpness-aware low-dose CT denoising using conditional generative adversarial network
  journal: Journal of Digital Imaging
  volume: 31
  pages: 655-669
  year: 2018
ldct:
  label: Mayo LDCT
  authors: [T. R. Moen, others]
  title: Low-dose CT image and projection dataset
  journal: Medical Physics
  volume: 48
  pages: 902-911
  year: 2021
  doi: 10.1002/mp.14594
  note: The data are at doi:10.7937/9NPB-2637.
lidc-idri:
  label: LIDC-IDRI
  authors: [S. G. Armato, others]
  title: Data from LIDC-IDRI
  publisher: The Cancer Imaging Archive
  year: 2015
  doi: 10.7937/K9/TCIA.2015.LO9QL9SX
  note: One of its scans is a stand-in in the demo.
pancreas-ct:
  label: Pancreas-CT
  authors: [H. R. Roth, A. Farag, E. B. Turkbey, L. Lu, J. Liu, R. M. Summers]
  title: Data from Pancreas-CT
  publisher: The Cancer Imaging Archive
  year: 2016
  doi: 10.7937/K9/TCIA.2016.tNB1kqBU
  note: One of its slices is a stand-in in the demo.
ldct-benchmark:
  label: ldct-benchmark
  authors: [E. Eulig, B. Ommer, M. Kachelrieß]
  title: Benchmarking deep learning-based low-dose CT image denoising algorithms
  journal: Medical Physics
  volume: 51
  pages: 8776-8788
  year: 2024
  doi: 10.1002/mp.17379
div2k:
  label: DIV2K
  authors: [E. Agustsson, R. Timofte]
  title: "NTIRE 2017 challenge on single image super-resolution: Dataset and study"
  booktitle: CVPR Workshops
  year: 2017
flickr2k:
  label: Flickr2K
  authors: [B. Lim, S. Son, H. Kim, S. Nah, K. M. Lee]
  title: Enhanced deep residual networks for single image super-resolution
  booktitle: CVPR Workshops
  pages: 136-144
  year: 2017
cbsd68:
  label: CBSD68
  authors: [D. Martin, C. Fowlkes, D. Tal, J. Malik]
  title: A database of human segmented natural images and its application to evaluating segmentation algorithms and measuring ecological statistics
  booktitle: ICCV
  pages: 416-423
  year: 2001
kodak24:
  label: Kodak24
  authors: [R. Franzen]
  title: Kodak lossless true color image suite
  year: 1999
mcmaster:
  label: McMaster
  authors: [L. Zhang, X. Wu, A. Buades, X. Li]
  title: Color demosaicking by local directional interpolation and nonlocal adaptive thresholding
  journal: Journal of Electronic Imaging
  volume: 20
  pages: "023016"
  year: 2011
  doi: 10.1117/1.3600632
urban100:
  label: Urban100
  authors: [J.-B. Huang, A. Singh, N. Ahuja]
  title: Single image super-resolution from transformed self-exemplars
  booktitle: CVPR
  pages: 5197-5206
  year: 2015
dota:
  label: DOTA
  authors: [G.-S. Xia, others]
  title: "DOTA: A large-scale dataset for object detection in aerial images"
  booktitle: CVPR
  pages: 3974-3983
  year: 2018
aid:
  label: AID
  authors: [G.-S. Xia, others]
  title: "AID: A benchmark data set for performance evaluation of aerial scene classification"
  journal: IEEE Transactions on Geoscience and Remote Sensing
  volume: 55
  pages: 3965-3981
  year: 2017
whu-rs19:
  label: WHU-RS19
  authors: [G.-S. Xia, W. Yang, J. Delon, Y. Gousseau, H. Sun, H. Maître]
  title: Structural high-resolution satellite image indexing
  booktitle: ISPRS TC VII Symposium
  pages: 298-303
  year: 2010
scikit-image:
  label: scikit-image
  authors: [S. van der Walt, others]
  title: "scikit-image: Image processing in Python"
  journal: PeerJ
  volume: 2
  pages: e453
  year: 2014
  doi: 10.7717/peerj.453
  note: Its photographs are stand-ins in the demo.
deepforest:
  label: DeepForest
  authors: [B. G. Weinstein, S. Marconi, M. Aubry-Kientz, G. Vincent, H. Senyondo, E. P. White]
  title: "DeepForest: A Python package for RGB deep learning tree crown delineation"
  journal: Methods in Ecology and Evolution
  volume: 11
  pages: 1743-1751
  year: 2020
  doi: 10.1111/2041-210X.13472
  note: Its aerial scenes are stand-ins in the demo.
