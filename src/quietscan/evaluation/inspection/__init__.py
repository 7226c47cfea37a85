"""What a denoiser did to a scan, told without a reference.

Noise must not choose where it is measured, or its removal would look like harm. So a pixel's tissue
is told from its surroundings, and edges are found at lower frequencies than they are measured at.
"""
