# TabArena's copy, with its splits, is openml-task:363711.
title: Complications of myocardial infarction
credit: Golovenkin et al. 2020 (UCI); CC BY 4.0
task: classification
target: LET_IS
columns: [V0, V1, V2, V3, V4, V5, V6, V7, V8, V9, V10, V11, V12, V13, V14, V15, V16, V17, V18, V19,
  V20, V21, V22, V23, V24, V25, V26, V27, V28, V29, V30, V31, V32, V33, V34, V35, V36, V37, V38,
  V39, V40, V41, V42, V43, V44, V45, V46, V47, V48, V49, V50, V51, V52, V53, V54, V55, V56, V57,
  V58, V59, V60, V61, V62, V63, V64, V65, V66, V67, V68, V69, V70, V71, V72, V73, V74, V75, V76,
  V77, V78, V79, V80, V81, V82, V83, V84, V85, V86, V87, V88, V89, V90, V91, V92, V93, V94, V95,
  V96, V97, V98, V99, V100, V101, V102, V103, V104, V105, V106, V107, V108, V109, V110, V111, V112,
  V113, V114, V115, V116, V117, V118, V119, V120, V121, V122, LET_IS]
drop: [V0, V112, V113, V114, V115, V116, V117, V118, V119, V120, V121, V122]
read:
  types: {V2: category, V3: category, V4: category, V5: category, V6: category, V7: category, V8: category,
    V9: category, V10: category, V11: category, V12: category, V13: category, V14: category, V15: category,
    V16: category, V17: category, V18: category, V19: category, V20: category, V21: category, V22: category,
    V23: category, V24: category, V25: category, V26: category, V27: category, V28: category, V29: category,
    V30: category, V31: category, V32: category, V33: category, V38: category, V39: category, V40: category,
    V41: category, V42: category, V43: category, V44: category, V45: category, V46: category, V47: category,
    V48: category, V49: category, V50: category, V51: category, V52: category, V53: category, V54: category,
    V55: category, V56: category, V57: category, V58: category, V59: category, V60: category, V61: category,
    V62: category, V63: category, V64: category, V65: category, V66: category, V67: category, V68: category,
    V69: category, V70: category, V71: category, V72: category, V73: category, V74: category, V75: category,
    V76: category, V77: category, V78: category, V79: category, V80: category, V81: category, V82: category,
    V84: category, V91: category, V92: category, V93: category, V94: category, V95: category, V96: category,
    V97: category, V98: category, V99: category, V100: category, V101: category, V102: category,
    V103: category, V104: category, V105: category, V106: category, V107: category, V108: category,
    V109: category, V110: category, V111: category}
files:
  - {name: suite/mic.csv, csv: {header: null, na_values: '?'}}
fingerprint: "6e6385f16cbc485e85f560cc3bf1a9b0"
sources:
  - kind: folder
  - kind: cache
  - kind: url
    urls:
      - https://raw.githubusercontent.com/danghaidang04/Myocardial_Infraction_Complications_Analysis/27f7d194e0672d2709a3fee096cd5e1fb55d814d/MI.data
