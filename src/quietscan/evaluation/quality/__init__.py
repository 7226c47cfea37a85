"""Task-based image quality: what a denoiser does to repeated scans of a phantom."""
