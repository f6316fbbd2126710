# From the checkout: conda env create -f environment.yml && conda activate forelearn
name: forelearn
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.15
  - pip
  # torch comes from pip too. conda-forge's build needs a newer libstdc++ than the system's, which
  # the other wheels load first.
  - pip:
      - --constraint constraints.txt
      - --editable .[docs,flights,images,ppo,real,river,slurm,test]
