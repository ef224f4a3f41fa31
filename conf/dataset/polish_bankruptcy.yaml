# TabArena's copy, with its splits, is openml-task:363694.
title: Polish companies' bankruptcy
credit: Zieba, Tomczak & Tomczak 2016 (UCI); CC BY 4.0
task: classification
target: class
files:
  - {name: suite/polish_bankruptcy.arff, skip_lines: [70]}
fingerprint: "137f90114092202cb00fb8a8b5a69620"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/AkravasTheWise/GonzalezVictorEjercicio17/5d0fe79f47020b57609611968dfd6ce8e4395716/5year.arff
