title: German credit
credit: Hans Hofmann, UCI Machine Learning Repository
task: classification
target: class
files:
  - {name: credit-g.arff}
fingerprint: "a6f33b5ffa6c12750769c863ad605ecc"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/jbrownlee/Datasets/d20fcb6402ae34e653d4513b00f39257bb37ed7f/weka-datasets.zip
    members: [data/credit-g.arff]
