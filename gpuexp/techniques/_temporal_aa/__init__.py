"""`TemporalAA`: anti-aliasing and upscaling from the samples of earlier frames."""
