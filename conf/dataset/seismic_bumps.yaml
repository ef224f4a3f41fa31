# TabArena's copy, with its splits, is openml-task:363700.
title: Seismic bumps
credit: Sikora & Wrobel 2010 (UCI); CC BY 4.0
task: classification
target: class
columns: [seismic, seismoacoustic, shift, genergy, gpuls, gdenergy, gdpuls, ghazard, nbumps, nbumps2,
  nbumps3, nbumps4, nbumps5, nbumps6, nbumps7, nbumps89, energy, maxenergy, class]
drop: [nbumps6, nbumps7, nbumps89]
files:
  - {name: suite/seismic_bumps.csv, csv: {header: null}}
fingerprint: "73b1599cf08756da3b54e5168295eb25"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/Anshal55/Seismic_Bumps_model/8046e4587f4be429c5e607ff60316b64ccdc6475/seismic-bumps.csv
