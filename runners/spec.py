"""Typed, frozen values for what the configs say. ``DictConfig`` goes no further in than this."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator

from ..errors import InputError, unknown

# The context for what was read from a store: an unknown key there is a later release's, not a typo.
STORED = {"stored": True}


class Spec(BaseModel):
    model_config = ConfigDict(frozen=True, extra="ignore", coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any, info: ValidationInfo) -> Any:
        for key in values if isinstance(values, dict) and info.context != STORED else ():
            if key not in cls.model_fields:
                raise unknown("key", key, cls.model_fields)
        return values


S = TypeVar("S", bound=BaseModel)


def parse(kind: type[S], values: Any, where: str) -> S:
    """Validate config values, naming the first bad key in the error."""
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(part for part in [where, *map(str, first["loc"])] if part)
        got = "" if isinstance(first["input"], dict) else f"; got {first['input']!r}"
        raise InputError(f"{key}: {first['msg'].removeprefix('Value error, ')}{got}") from None
