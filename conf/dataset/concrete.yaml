# TabArena's copy, with its splits, is openml-task:363625.
title: Concrete strength
credit: Yeh 1998 (UCI); CC BY 4.0
task: regression
target: strength
files:
  - {name: suite/concrete.csv}
fingerprint: "fd884e55ab93443fe5ec5b3daf9ca88d"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/stedy/Machine-Learning-with-R-datasets/72e6b6cc91bc2bb08eb6f99f52c033677cb70c1a/concrete.csv
