title: Phoneme
credit: ELENA project, Thomson-Sintra
task: classification
target: class
columns: [harmonic_1, harmonic_2, harmonic_3, harmonic_4, harmonic_5, class]
files:
  - {name: phoneme.csv, csv: {header: null}}
fingerprint: "1d9d8e28d769a690b97effcc7fcb439b"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/jbrownlee/Datasets/d20fcb6402ae34e653d4513b00f39257bb37ed7f/phoneme.csv
