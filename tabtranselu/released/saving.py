"""``tabtranselu.saving``, as programs from 0.2 name it."""

from tabtranselu.deploy.saving import FORMAT_VERSION, describe, load_model, save_model, to_json

__all__ = ["FORMAT_VERSION", "describe", "load_model", "save_model", "to_json"]
