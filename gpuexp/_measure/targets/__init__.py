"""What an arm draws, behind one interface: a scene, kernels, or someone else's program."""
