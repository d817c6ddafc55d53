# conda env create -f environment.yml && conda activate hybridlab && hybridlab reproduce
name: hybridlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - charset-normalizer
  - click>=8.2
  - cloudpickle
  - filelock>=3.30
  - h5netcdf
  - h5py
  - ipykernel
  - ipython
  - ipywidgets>=8
  - jax
  - jinja2
  - joblib>=1.4
  - jupyterlab>=4
  - lazy-loader
  - matplotlib-base>=3.10
  - nbformat
  - numba
  - numpy>=2
  - openpyxl
  - optax
  - pandas
  - papermill
  - pillow
  - pooch
  - psutil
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
