"""Typed, frozen values for what the configs say. ``DictConfig`` goes no further in than this."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from ..errors import InputError, unknown

# The context for what was read from a store: an unknown key there is a later release's, not a typo.
STORED = {"stored": True}


class Spec(BaseModel):
    """Base class of config values. A mistyped key is refused, with the nearest valid one."""

    model_config = ConfigDict(frozen=True, extra="ignore", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any, info: ValidationInfo) -> Any:
        if info.context == STORED or not isinstance(values, dict):
            return values
        for key in values:
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return values


S = TypeVar("S", bound=BaseModel)


def parse(kind: type[S], values: Any, where: str) -> S:
    """Validate config values, naming the first bad key in the error."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(str(part) for part in (where, *fault["loc"]) if part != "")
        message = f"{key}: {fault['msg'].removeprefix('Value error, ')}"
        if not isinstance(fault["input"], dict):
            message += f"; got {fault['input']!r}"
        raise InputError(message) from None
