# Only what is confirmed is filled in. `data` names entries of src/quietscan/report/data_references.yaml.
subject: Low-dose CT projections
paper:
  label: PS³T
  title: Physics-Guided Sequential State Space Transformer (PS³T) for Projection Domain LDCT Denoising
  note: We could not confirm its authors, venue or DOI.
data: [ldct, lidc-idri, ldct-benchmark]
methods:
  drl:
    label: DRL
    authors: [M. Gholizadeh-Ansari, J. Alirezaie, P. Babyn]
    title: Deep learning for low-dose CT denoising using perceptual loss and edge detection layer
    journal: Journal of Digital Imaging
    volume: 33
    pages: 504-515
    year: 2020
    doi: 10.1007/s10278-019-00274-4
    note: We take this to be the method that the PS³T paper calls DRL, but could not see its list of references.
  sadiff:
    label: SADiff
    authors: [Mazandarani, others]
    year: 2025
    note: We take this to be the method that the PS³T paper calls SADiff, and could not confirm its title or venue.
  gedformer:
    label: GEDFormer
    note: The PS³T paper gives only its scores, and we could not identify its publication.
