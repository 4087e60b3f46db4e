"""Presets: what the columns of a tool's export mean. Each is a TOML file; those built in are in `schemas/presets/`."""

from effortframe.data.presets.definition import BUILT_IN, Preset, PresetLike, preset_for, recognised
from effortframe.data.presets.headers import Headers
from effortframe.data.presets.tickets import merged

__all__ = ["BUILT_IN", "Headers", "Preset", "PresetLike", "merged", "preset_for", "recognised"]
