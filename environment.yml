# From the checkout: conda env create -f environment.yml && conda activate forelearn
name: forelearn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pytorch-cpu
  - pip
  - pip:
      - --constraint constraints.txt
      - --editable .[river,slurm,test]
