"""What a denoiser did to a scan, told without a reference. docs/inspect.md has the methods."""
