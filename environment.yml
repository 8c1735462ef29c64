# In a checkout: conda env create -f environment.yml (or mamba, or micromamba)
name: gpuexp
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.12
  - pip
  # A software adapter, used only where there is no GPU. Off Linux, these two lines can go.
  - mesa-lavapipe>=26  # [linux]
  - libvulkan-loader  # [linux]
  # The versions of wgpu and pygfx that gpuexp needs are on PyPI before they are on conda-forge.
  - pip:
      - --editable .[notebook,draco,panoramas]
      # The extra ktx2, which has no wheel for Linux on ARM.
      - opengl-basisu>=0.1.0a2; platform_machine != "aarch64"
