"""Task-based image quality: what a denoiser does to repeated scans of a phantom.

A 300 mm water cylinder holds 46 discs of 8 mm and 10 HU, and two inserts of 36 mm at 50 and 900 HU.
Each draw of the noise is scanned with and without them, and every method sees the same scans. The
noise is Gaussian, scaled to that of the training pairs' soft tissue.

A denoiser is nonlinear, so d' is measured on its images and not derived from the NPS and TTF. Its
difference from the input's is taken scan by scan, so that interval is narrower than the two rows'.
"""
