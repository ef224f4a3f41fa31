title: Image segmentation
credit: Vision Group, University of Massachusetts; UCI Machine Learning Repository
task: classification
target: class
files:
  - {name: segment-challenge.arff}
fingerprint: "f7e99bfb7780599c0ba7fd9a514e09ce"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/jbrownlee/Datasets/d20fcb6402ae34e653d4513b00f39257bb37ed7f/weka-datasets.zip
    members: [data/segment-challenge.arff]
