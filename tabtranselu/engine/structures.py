"""The C's structures, field for field. Their comments are in the files that are named here."""

import ctypes
from typing import Any, ClassVar

from . import library

NONE = -1
MOST_PARAMETERS = 5  # of a layer

_Address = ctypes.c_void_p
_Count = ctypes.c_int64
_Real = ctypes.c_double


class Structure(ctypes.Structure):
    """Takes tensors and other structures for its addresses, and keeps them alive."""

    address_fields: ClassVar[set[str]]

    def __init__(self, **values: Any) -> None:
        self.held = []
        for name in self.address_fields & values.keys():
            self.held.append(values[name])
            values[name] = library.address(values[name])
        super().__init__(**values)


def _structure(name: str, **fields: Any) -> Any:
    addresses = {field for field, kind in fields.items() if kind is _Address}
    return type(name, (Structure,), {"_fields_": list(fields.items()), "address_fields": addresses})


# engine.h
Parameter = _structure(
    "Parameter",
    values=_Address,
    member_stride=_Count,
    rows=_Count,
    columns=_Count,
    is_multiplied=_Count,
)
Layer = _structure(
    "Layer",
    operation=_Address,
    inputs=_Count * 2,
    parameters=_Count * MOST_PARAMETERS,
    tokens=_Count,
    channels=_Count,
    settings=_Address,
)
Program = _structure(
    "Program",
    layers=_Address,
    n_layers=_Count,
    parameters=_Address,
    n_parameters=_Count,
    heads=_Address,
    n_heads=_Count,
    features=_Count,
    members=_Count,
    pass_rows=_Count,
    whole_batch=_Count,
)
Rows = _structure(
    "Rows", numbers=_Address, codes=_Address, columns=_Count, index=_Address, length=_Count
)

# train.c
LOSSES = {"squared_error": 0, "absolute_error": 1, "quantile": 1, "poisson": 2}
State = _structure(
    "State", mean=_Address, square=_Address, average=_Address, rate=_Real, decay=_Real, muon=_Real
)
Training = _structure(
    "Training",
    program=_Address,
    data=_Address,
    classes=_Address,
    values=_Address,
    weights=_Address,
    states=_Address,
    rates=_Address,
    losses=_Address,
    batch_size=_Count,
    steps_taken=_Count,
    seed=_Count,
    beta1=_Real,
    beta2=_Real,
    epsilon=_Real,
    averaging=_Real,
    loss=_Count,
    quantile=_Real,
)

# tokens.c and embeddings.c
NumberSettings = _structure("NumberSettings", noise=_Real)
SinusoidSettings = _structure("SinusoidSettings", divisors=_Address, cosines=_Count)
EmbeddingSettings = _structure(
    "EmbeddingSettings", first_column=_Count, starts=_Address, trust=_Address
)
ViewSettings = _structure(
    "ViewSettings", resolutions=_Count, bins=_Address, gains=_Address, starts=_Address
)
PlacementSettings = _structure(
    "PlacementSettings",
    numeric=_Count,
    embedding_gain=_Real,
    places=_Address,
    first_shared=_Count,
    shared_gain=_Real,
)

# attention.c, elementwise.c and norms.c
AttentionSettings = _structure("AttentionSettings", heads=_Count, dropped=_Count)
DropoutSettings = _structure("DropoutSettings", dropped=_Count)
LayerNormSettings = _structure("LayerNormSettings", epsilon=_Real)
BatchNormSettings = _structure(
    "BatchNormSettings",
    epsilon=_Real,
    momentum=_Real,
    running_mean=_Address,
    running_variance=_Address,
    batches_tracked=_Address,
)

# nearest.c
Search = _structure(
    "Search",
    queries=_Address,
    keys=_Address,
    bias=_Address,
    positions=_Address,
    distances=_Address,
    members=_Count,
    rows=_Count,
    stored=_Count,
    width=_Count,
    neighbours=_Count,
)


def array_of(structure: Any, items: list[Any]) -> ctypes.Array:
    """A C array of copies. The caller keeps ``items`` alive, for the addresses that they hold."""
    return (structure * len(items))(*items)
