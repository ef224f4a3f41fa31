"""Decide whether the compiled network may stand in for the torch modules.

The torch modules are the model. The C repeats what they did when it was written, so it must not
run for a module that has been edited, patched, subclassed or hooked since. Such a network runs in
torch, and the user is told once.
"""

import weakref
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from ...errors import RUNS_IN_TORCH, warn
from .. import grouping, layers, network, parts, tokens
from ..kernels import native
from ..network import TabTranSELU
from . import definitions
from .program import Compiled

KNOWN_MODULES = (
    network.TabTranSELU,
    network.Decoder,
    network.Head,
    tokens.SinusoidTokens,
    tokens.ViewTokens,
    grouping.Grouping,
    layers.SelfAttention,
    layers.CrossAttention,
    layers.FeedForward,
    layers.Residual,
    parts.Dense,
    parts.LayerNorm,
    parts.Dropout,
)
# What those modules call or inherit, each with the Python module that it is looked up in.
KNOWN_HELPERS = ((layers, "Dropping"), (layers, "attend"), (parts, "dense"), (tokens, "lookup"))
_STOCK_MODULES = (nn.ModuleList, nn.ReLU)
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_ROWS_COMPARED = 8
_TOLERANCE = 2e-3  # of the largest output

_told: set[str] = set()
# For each network that has been compared with torch: its modules then, and any objection.
_compared: weakref.WeakKeyDictionary[nn.Module, tuple[list[int], str | None]]
_compared = weakref.WeakKeyDictionary()


def admits(model: nn.Module, numbers: Tensor, codes: Tensor) -> bool:
    """Whether to run this network in C. ``numbers`` and ``codes`` are the rows that it will get."""
    if not native.handles(next(model.parameters())):
        return False
    objection = _objection_to_modules(model)
    if objection is None:
        assert isinstance(model, TabTranSELU)
        objection = _objection_to_outputs(model, numbers, codes)
    if objection:
        tell(objection)
    return objection is None


def tell(objection: str) -> None:
    if objection not in _told:
        _told.add(objection)
        warn(f"{RUNS_IN_TORCH} {objection}.")


def _modules(model: nn.Module) -> Iterator[tuple[str, nn.Module]]:
    """Those that the C stands in for. The memory always runs as the module that it is."""
    for path, module in model.named_modules():
        if path.partition(".")[0] != "memory":
            yield path, module


def _objection_to_modules(model: nn.Module) -> str | None:
    # Private names: torch has no public way to list hooks.
    if any(getattr(nn.modules.module, f"_global{name}") for name in _HOOKS):
        return "a hook is registered for all modules"
    kinds = set()
    for path, module in _modules(model):
        kind = type(module)
        kinds.add(kind)
        name = path or "the network"
        if kind not in KNOWN_MODULES and kind not in _STOCK_MODULES:
            return f"{name} is a {kind.__name__}, which the compiled code does not know"
        attributes = vars(module)
        if any(attributes.get(hooks) for hooks in _HOOKS):
            return f"{name} has a hook"
        for attribute, value in attributes.items():
            if callable(value) and hasattr(kind, attribute):
                return f"{name} has its own {attribute}"
    used = [kind for kind in KNOWN_MODULES if kind in kinds]
    return definitions.objection([*used, *(getattr(*helper) for helper in KNOWN_HELPERS)])


def _objection_to_outputs(model: TabTranSELU, numbers: Tensor, codes: Tensor) -> str | None:
    """The comparison costs as much as a prediction, so it is kept until a module is replaced."""
    identities = [id(module) for _, module in _modules(model)]
    if model not in _compared or _compared[model][0] != identities:
        _compared[model] = (identities, _compare(model, numbers, codes))
    return _compared[model][1]


def _compare(model: TabTranSELU, numbers: Tensor, codes: Tensor) -> str | None:
    try:
        compiled = Compiled(model)
    except AttributeError:
        return "its modules are not arranged as the compiled code expects"
    used = {id(parameter) for parameter, _ in compiled.parameters}
    for name, parameter in model.named_parameters():
        # The tokens keep the weights for numbers even on a table that has none.
        if id(parameter) not in used and not name.startswith(("values.", "memory.")):
            return f"the compiled code has no place for {name}"
    compiled.check(codes[:_ROWS_COMPARED])
    index = torch.arange(min(len(codes), _ROWS_COMPARED)).expand(model.members, -1)
    modes = {module: module.training for module in model.modules()}
    model.eval()
    try:
        with torch.no_grad():
            expected = model.unaided(numbers[index], codes[index].long())
    finally:
        for module, training in modes.items():
            module.training = training
    _, outputs = compiled.run(numbers, codes, index)
    if not expected.isfinite().all():
        return None  # the caller reports that, whichever code runs
    allowed = _TOLERANCE * float(expected.abs().max()) + 1e-6
    if outputs.shape != expected.shape or not (outputs - expected).abs().max() <= allowed:
        return "the compiled code gives other outputs than torch on the first rows"
    return None
