"""Decide whether the engine may stand in for a network's torch modules.

The torch modules are the model. The engine repeats what they did when it was written, so it must
not run for a module that has been edited, patched, subclassed or hooked since. Such a network runs
in torch, and the user is told once.
"""

import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from ..errors import RUNS_IN_TORCH, warn
from . import definitions, library
from .graph import UnsupportedError
from .program import Program

_STOCK_MODULES = (nn.ModuleList, nn.Sequential, nn.Identity, nn.ReLU, nn.LayerNorm, nn.BatchNorm1d)
# Private names: torch has no public way to list hooks.
_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_ROWS_COMPARED = 8
_TOLERANCE = 2e-3  # of the largest output


@dataclass(frozen=True, kw_only=True)
class Lowering:
    """How one kind of network runs in the engine.

    Attributes
    ----------
    lower : callable
        From the network and encoded rows, ``numbers`` and ``codes``, to its ``Program``.
    reference : callable
        From the network and each member's rows to torch's outputs, (M, B, heads, K).
    modules : tuple of type
        The classes that ``lower`` was written for, besides stock ones.
    may_go_unused : tuple of str
        The prefixes of the parameters that a forward pass need not read.
    """

    lower: Callable[[Any, Tensor, Tensor], Program]
    reference: Callable[[Any, Tensor, Tensor], Tensor]
    modules: tuple[type, ...]
    may_go_unused: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Comparison:
    modules: list[int]  # the identities of the network's modules at the time
    objection: str | None


reported: set[str] = set()  # the objections that the user has been told of
_comparisons: weakref.WeakKeyDictionary[nn.Module, _Comparison] = weakref.WeakKeyDictionary()


def admit(network: nn.Module, lowering: Lowering, numbers: Tensor, codes: Tensor) -> Program | None:
    """Return the network's program for these encoded rows, or None if it must run in torch."""
    if not library.handles(next(network.parameters())):
        return None
    try:
        _check_modules(network, lowering)
        program = _lowered(network, lowering, numbers, codes)
        program.check_codes(codes)
        # The comparison costs as much as a prediction, so it stands until a module is replaced.
        modules = [id(module) for module in network.modules()]
        if network not in _comparisons or _comparisons[network].modules != modules:
            objection = _unmatched_parameter(network, lowering, program)
            objection = objection or _disagreement(network, lowering, program, (numbers, codes))
            _comparisons[network] = _Comparison(modules, objection)
        _refuse(_comparisons[network].objection)
    except UnsupportedError as error:
        _report(str(error))
        return None
    return program


def admits_training(network: nn.Module, functions: Mapping[str, Any]) -> bool:
    """Whether the engine may also train an admitted network. If not, the user is told why.

    ``functions`` are those that would train it in torch, by name: the loss and the optimiser.
    """
    objection = definitions.objection(functions)
    for name, parameter in network.named_parameters():
        if parameter._backward_hooks or not parameter.requires_grad:
            objection = f"{name} is frozen, or has a hook"
    if objection:
        _report(objection)
    return objection is None


def _report(objection: str) -> None:
    if objection not in reported:
        reported.add(objection)
        warn(f"{RUNS_IN_TORCH} {objection}.")


def _refuse(objection: str | None) -> None:
    if objection:
        raise UnsupportedError(objection)


def _check_modules(network: nn.Module, lowering: Lowering) -> None:
    if any(getattr(nn.modules.module, f"_global{hooks}") for hooks in _HOOKS):
        _refuse("a hook is registered for all modules")
    classes = set()
    for path, module in network.named_modules():
        name = path or "the network"
        module_class = type(module)
        classes.add(module_class)
        if module_class not in lowering.modules and module_class not in _STOCK_MODULES:
            _refuse(f"{name} is a {module_class.__name__}, which the engine does not know")
        attributes = vars(module)
        if any(attributes.get(hooks) for hooks in _HOOKS):
            _refuse(f"{name} has a hook")
        for attribute, value in attributes.items():
            if callable(value) and hasattr(module_class, attribute):
                _refuse(f"{name} has its own {attribute}")
    in_use = [module_class for module_class in lowering.modules if module_class in classes]
    _refuse(definitions.objection(definitions.methods_of(*in_use)))


def _lowered(network: nn.Module, lowering: Lowering, numbers: Tensor, codes: Tensor) -> Program:
    try:
        return lowering.lower(network, numbers, codes)
    except AttributeError:  # a known module stands where another kind belongs
        raise UnsupportedError("its modules are not arranged as the engine expects") from None


def _unmatched_parameter(network: nn.Module, lowering: Lowering, program: Program) -> str | None:
    """The engine trains each matrix for the one layer that reads it."""
    readings = [(id(weights.parameter), weights.copy) for weights in program.graph.weights]
    if len(set(readings)) < len(readings):
        return "two of its layers share their weights"
    for name, parameter in network.named_parameters():
        if (id(parameter), 0) not in readings and not name.startswith(lowering.may_go_unused):
            return f"the engine has no place for {name}"
    return None


def _disagreement(
    network: nn.Module, lowering: Lowering, program: Program, inputs: tuple[Tensor, Tensor]
) -> str | None:
    """Compare the program with torch on the first rows."""
    numbers, codes = inputs
    index = torch.arange(min(len(codes), _ROWS_COMPARED)).expand(program.graph.members, -1)
    modes = {module: module.training for module in network.modules()}
    network.eval()
    try:
        with torch.no_grad():
            expected = lowering.reference(network, numbers[index], codes[index].long())
    finally:
        for module, training in modes.items():
            module.training = training
    if not expected.isfinite().all():
        return None  # the caller reports that, whichever code runs
    outputs = program.run(numbers, codes, index).heads
    allowed = _TOLERANCE * float(expected.abs().max()) + 1e-6
    if outputs.shape == expected.shape and (outputs - expected).abs().max() <= allowed:
        return None
    return "the engine gives other outputs than torch on the first rows"
