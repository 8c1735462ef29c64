"""Compares arms' pictures on the GPU: FLIP, flicker, PSNR and the largest difference."""
