"""What a history, or one fold of it, teaches about its features."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from effortframe.data.blanks import blank_levels
from effortframe.data.features import Category, Number
from effortframe.data.projects import Projects

BLANK = "(blank)"


class Encoder:
    """Which features have anything to say, where a blank is a level, and the design columns of the richer kinds."""

    def __init__(self, history: Projects, *, learn_blanks: bool, native: Collection[str] = ()) -> None:
        """`native` names the kinds that the model reads as they are."""
        self._used = np.asarray(~history.gaps.all(axis=0))
        history = history.select(self._used)
        self.blanks = blank_levels(history) if learn_blanks else []
        self._expansions = {
            column: feature.expansion(history.values[:, column], history)
            for column, feature in enumerate(history.features)
            if not feature.plain and feature.kind not in native
        }

    def __call__(self, projects: Projects) -> Projects:
        """With the features that are used, and each blank that is a level as level 0."""
        projects = projects.select(self._used)
        if not self.blanks:
            return projects
        features, values = list(projects.features), projects.values.copy(order="K")
        for column in self.blanks:
            feature = features[column]
            assert isinstance(feature, Category)
            features[column] = replace(feature, levels=(BLANK, *feature.levels))
            values[:, column] = np.where(projects.unrecorded[:, column], 0, values[:, column] + 1)
        named = [features[column].name for column in self.blanks]
        filled = {name: cells for name, cells in projects.origin.filled.items() if name not in named}
        origin = replace(projects.origin, filled=filled) if projects.origin.filled else projects.origin
        return replace(projects, features=tuple(features), values=values, origin=origin)

    def expanded(self, projects: Projects) -> Projects:
        """The result of a call, with numbers in place of the kinds that the model cannot read."""
        if not self._expansions:
            return projects
        kept = projects.select(~np.isin(np.arange(len(projects.features)), list(self._expansions)))
        features, blocks = list(kept.features), [kept.values]
        for column, expansion in self._expansions.items():
            feature = projects.features[column]
            blocks.append(expansion(feature, projects.values[:, column]))
            features += [Number(f"{feature.name}[{at}]", feature.position) for at in range(blocks[-1].shape[1])]
        return replace(projects, features=tuple(features), values=np.asfortranarray(np.hstack(blocks)))
