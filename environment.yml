# conda env create -f environment.yml && conda activate hybridlab && hybridlab reproduce
name: hybridlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - charset-normalizer
  - click>=8.2
  - filelock>=3.30
  - h5netcdf
  - h5py
  - ipykernel
  - ipywidgets>=8
  - jax
  - joblib>=1.4
  - jupyter_client
  - jupyterlab>=4
  - lazy-loader
  - matplotlib-base>=3.8
  - nbformat
  - numba
  - numpy>=2
  - openpyxl
  - optax
  - pandas
  - papermill
  - pooch
  - requests
  - scikit-learn>=1.6
  - scipy>=1.15
  - threadpoolctl
  - tqdm
  - xarray>=2025.9
  # For the tests.
  - distributed
  - hatchling
  - hypothesis
  - lxml
  - mypy
  - nbval
  - obspy
  - psutil
  - pytest
  - pytest-xdist
  - ruff
  # For the book.
  - jupyter-server-mathjax
  - myst-nb
  - sphinx>=8
  - sphinx-book-theme
  - pip
  - pip:
      - playwright
      - --editable .
