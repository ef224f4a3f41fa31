"""What a report calls TabArena's published methods, whose own names are codes."""

import re
from dataclasses import dataclass

PRETRAINED = "pretrained"
TREES = "trees"
NETWORK = "neural network"
OTHER = "other"

DEFAULT_CATBOOST = "CAT (default)"
TUNED_CATBOOST = "CAT (tuned)"
ENSEMBLED_CATBOOST = "CAT (tuned + ensemble)"

_CODE = re.compile(r"(?P<prep>\(Prep\))?(?P<model>.+) \((?P<protocol>[^()]+)\)")
_TITLES_BY_KIND = {
    TREES: {
        "CAT": "CatBoost",
        "EBM": "Explainable boosting",
        "GBM": "LightGBM",
        "LightGBM": "LightGBM",
        "PB": "PerpetualBooster",
        "RF": "Random forest",
        "XGB": "XGBoost",
        "XT": "Extra trees",
    },
    NETWORK: {
        "FASTAI": "fastai MLP",
        "MNCA_GPU": "ModernNCA",
        "NN_TORCH": "Torch MLP",
        "REALMLP_GPU": "RealMLP",
        "TABM_GPU": "TabM",
        "TabM": "TabM",
    },
    PRETRAINED: {
        "AutoGluon 1.5": "AutoGluon 1.5",  # its preset "extreme" includes pretrained models
        "BETA_GPU": "Beta-TabPFN",
        "MITRA_GPU": "Mitra",
        "REALTABPFN-V2.5": "RealTabPFN-2.5",
        "RealTabPFN-2.5": "RealTabPFN-2.5",
        "SAP-RPT-OSS": "SAP-RPT-OSS",
        "TA-ILTM": "iLTM",
        "TA-LIMIX": "LimiX",
        "TA-ORION-MSP": "Orion-MSP",
        "TA-TABPFN-3": "TabPFN-3",
        "TABDPT_GPU": "TabDPT",
        "TABFLEX_GPU": "TabFlex",
        "TABICL_GPU": "TabICL",
        "TABICLV2": "TabICLv2",
        "TABPFN-V2.6": "TabPFN-2.6",
        "TABPFNV2_GPU": "TabPFNv2",
        "TABSTAR": "TabSTAR",
    },
    OTHER: {
        "AutoGluon 1.4": "AutoGluon 1.4",
        "KNN": "Nearest neighbours",
        "Linear": "Linear model",
        "LR": "Linear model",
        "XRFM_GPU": "xRFM",
    },
}


@dataclass(frozen=True, kw_only=True)
class Method:
    model: str  # such as "LightGBM with TabPrep"
    protocol: str  # such as "tuned and ensembled"
    kind: str

    @property
    def title(self) -> str:
        """Its name in a table."""
        if self.kind == PRETRAINED:
            return f"{self.model} (pretrained), {self.protocol}"
        return f"{self.model}, {self.protocol}"

    @property
    def phrase(self) -> str:
        """Its name in a sentence."""
        if self.model == _TITLES_BY_KIND[TREES]["RF"]:
            return f"{self.protocol} random forest"
        return f"{self.protocol} {self.model}"


def method(code: str) -> Method:
    """Describe a method by TabArena's name for it, such as "(Prep)TabM (tuned + ensemble)"."""
    parts = _CODE.fullmatch(code)
    assert parts is not None
    (kind,) = (kind for kind, titles in _TITLES_BY_KIND.items() if parts["model"] in titles)
    model = _TITLES_BY_KIND[kind][parts["model"]]
    if parts["prep"]:
        model += " with TabPrep"
    protocol = parts["protocol"].replace("+ ensemble", "and ensembled")
    return Method(model=model, protocol=protocol, kind=kind)
