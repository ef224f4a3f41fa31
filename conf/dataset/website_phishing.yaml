# TabArena's copy, with its splits, is openml-task:363707.
title: Website phishing
credit: Abdelhamid, Ayesh & Thabtah 2014 (UCI); CC BY 4.0
task: classification
target: Result
files:
  - {name: suite/website_phishing.arff}
fingerprint: "5e060318a137d29db734f8d82dbfae90"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/RawatMeghna/Phishing-Websites-Detection/ed524cec058a11daff0aca2f03befec88869f912/PhishingData.arff
