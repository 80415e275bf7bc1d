"""The search: from the whole frame down to a few small cells, dropping those that the set misses least.

A set's merit is high if it gives the score when shown alone, and takes the score away when hidden. The first keeps
parts that work only together. The second keeps parts that can stand in for each other.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from whybox.arrays import Array
from whybox.progress import Progress
from whybox_saliency.masking.cell_scores import CellScorer, Grid

FIRST_CELLS = 24
"""The most cells that the frame is first cut into."""
FEWEST = 8
MOST = 30
"""Cells that are left when they are quartered: as many as cover the box, within these limits."""
MOST_IF_NEEDED = 48
"""So many may be left, if dropping more would lose too much."""
RETESTED = 0.45
RETESTED_AT_LEAST = 20
"""The weakest share of the set is tested in each round. The others keep their last worth."""
NEIGHBOURS = 32
"""Cells outside the set that are tested in a round, and may take the place of weaker ones."""
SWAPS = (2, 4, 7)
"""How many of them are tried in that place."""
QUICK = 0.7
QUICK_COARSE = 0.25
"""The share of the set that stays, in a round in which that costs nothing."""
HURRY = 1.7
"""How much more a round drops if it tests each cell twice, shown and hidden."""
NO_LOSS = 0.015
"""A loss of merit that counts as nothing."""
LOSS = 0.06
"""A loss of merit for which smaller cells are tried."""
GONE = 0.01
"""If a set alone gives less than this share of the score, showing it tells nothing."""
ALIVE = 0.1
"""If more than this share is left without the set, its cells are tested hidden too."""
REVIVED = 0.5
"""If more than this share is left without a smaller set, that choice is made again with those tests."""
LAST_AREA = 0.05
"""Of the box. The cells that are left then are ranked by their worth."""


class Choice(NamedTuple):
    """A set of cells, with the share of the score that it gives alone, and that is left without it."""

    cells: Array
    alone: float
    without: float

    @property
    def merit(self) -> float:
        # Roots let small scores steer too, where the plain ones are flat.
        return math.sqrt(self.alone) - math.sqrt(self.without)


class CellSearch:
    """One search, down to cells of the grid `finest`. Each careful round drops the share `pace` of the set."""

    def __init__(self, scorer: CellScorer, finest: Grid, box_area: int, pace: float) -> None:
        self._scorer = scorer
        self._finest = finest
        self._box_area = box_area
        self._pace = pace
        self._grid = finest
        while self._grid.count > FIRST_CELLS:
            self._grid = Grid(2 * self._grid.side, finest.height, finest.width)
        count = self._grid.count
        self._current = Choice(np.ones(count, bool), 1.0, 0.0)
        self._by_showing = np.zeros(count)
        self._by_hiding = np.zeros(count)
        self._rank = np.zeros(count)
        """Of each cell: higher if it was dropped later."""
        self._tries = np.zeros(count)
        """How often each cell was tested as a neighbour."""
        self._contrast = self._grid.sums(scorer.contrast)
        self._round = 0
        self._fresh = True
        """Whether no round has run on cells of this size."""

    def order(self, progress: Progress) -> Array:
        """The finest cells, the last to be dropped first."""
        last = max(1, int(LAST_AREA * self._box_area / self._finest.side**2))
        levels = round(math.log2(self._grid.side / self._finest.side)) + 1
        for level in range(levels):
            if level:
                self._quarter()
            goal = last
            if self._coarse:
                goal = int(np.clip(1.3 * self._box_area / self._grid.side**2, FEWEST, MOST))
            first = self._size
            while self._size > goal and self._step(goal):
                # Each level takes about twice as long as the one before.
                done = 2**level * (1 + (first - self._size) / (first - goal)) - 1
                progress("search", int(99 * done / (2**levels - 1)), 100)
        self._accept(Choice(np.zeros_like(self._current.cells), 0, 1))
        progress("search", 100, 100)
        return np.lexsort((-self._contrast, -self._rank))

    @property
    def _size(self) -> int:
        return int(self._current.cells.sum())

    @property
    def _worth(self) -> Array:
        """What each cell added to the merit when it was last tested."""
        return np.asarray(self._by_showing + self._by_hiding)

    @property
    def _coarse(self) -> bool:
        return self._grid != self._finest

    def _quarter(self) -> None:
        """Cut each cell into four, which share its worth."""
        coarse = self._grid
        self._grid = Grid(coarse.side // 2, coarse.height, coarse.width)

        def finer(values: Array) -> Array:
            return coarse.spread(values, self._grid.side).ravel()

        self._current = self._current._replace(cells=finer(self._current.cells))
        self._by_showing = finer(self._by_showing / 4)
        self._by_hiding = finer(self._by_hiding / 4)
        self._rank = finer(self._rank)
        self._contrast = self._grid.sums(self._scorer.contrast)
        self._tries = np.zeros(self._grid.count)
        self._fresh = True

    def _step(self, goal: int) -> bool:
        """Make the set smaller, unless it is better to quarter its cells first."""
        members = self._best_first(np.flatnonzero(self._current.cells))
        if not self._fresh:
            members = members[-max(RETESTED_AT_LEAST, int(RETESTED * len(members))) :]
        neighbours = self._neighbours()
        tested = np.concatenate([members, neighbours])
        # Hiding a large set nearly always takes the score away, and then need not be tested cell by cell.
        hiding = self._current.without > ALIVE or self._current.alone < GONE
        if hiding:
            self._test_hidden(tested)
        else:
            self._by_hiding[tested] = 0
        self._test_shown(tested)
        choice = self._choose(neighbours, goal, hiding)
        if choice.without > REVIVED and not hiding:  # what was dropped can stand in for what was kept
            self._test_hidden(tested)
            choice = self._choose(neighbours, goal, hiding=True)
        small = self._size <= MOST_IF_NEEDED and self._size * self._grid.side**2 <= 1.5 * self._box_area
        if self._coarse and small and choice.merit < min(self._current.merit, 1) - LOSS:
            return False
        self._accept(choice)
        return True

    def _test_shown(self, cells: Array) -> None:
        if self._current.alone >= GONE:
            _, effects = self._effects(cells, alone=True)
            self._by_showing[cells] = effects
        else:
            self._by_showing[cells] = 0

    def _test_hidden(self, cells: Array) -> None:
        without, effects = self._effects(cells, alone=False)
        self._by_hiding[cells] = effects
        self._current = self._current._replace(without=without)

    def _best_first(self, cells: Array) -> Array:
        """Of cells that are worth the same, those that look least like the baseline come first."""
        return np.asarray(cells[np.lexsort((-self._contrast[cells], -self._worth[cells]))])

    def _neighbours(self) -> Array:
        """Cells at the set's edge that stand out from the baseline, and have not been tried too often."""
        if self._coarse or self._fresh or self._current.alone < GONE:
            return np.zeros(0, int)
        cells = self._grid.around(self._current.cells)
        cells = cells[np.argsort(-self._contrast[cells] / (1 + self._tries[cells]), kind="stable")[:NEIGHBOURS]]
        self._tries[cells] += 1
        return np.asarray(cells)

    def _effects(self, cells: Array, *, alone: bool) -> tuple[float, Array]:
        """The set's score, and what each cell adds to the merit by being in the set."""
        score, flipped = self._scorer.effects(self._grid, self._current.cells, cells, alone=alone)
        signs = np.where(self._current.cells[cells] == alone, 1, -1)
        return score, (math.sqrt(score) - np.sqrt(flipped)) * signs

    def _choose(self, neighbours: Array, goal: int, hiding: bool) -> Choice:
        """A much smaller set if that loses nothing, or else the best of some that are a little smaller."""
        sets = self._proposals(neighbours, goal, hiding)
        alone = self._scorer.scores(self._grid, sets, alone=True) if self._current.alone >= GONE else [0.0] * len(sets)
        # Scoring a hidden set costs a whole pass, so it is foretold from its cells' effects.
        root = math.sqrt(self._current.without) + self._by_hiding[self._current.cells].sum()
        without = [min(max(root - self._by_hiding[cells].sum(), 0), 1) ** 2 for cells in sets]
        bold, *others = map(Choice, sets, alone, without)
        best = max(others, key=lambda choice: choice.merit)
        choice = bold if bold.merit >= min(best.merit, 1) - NO_LOSS else best
        if hiding:
            return choice
        return choice._replace(without=self._scorer.scores(self._grid, [choice.cells], alone=False)[0])

    def _proposals(self, neighbours: Array, goal: int, hiding: bool) -> list[Array]:
        """The bold set, then the careful one, and that with its weakest cells exchanged for better neighbours."""
        members = self._best_first(np.flatnonzero(self._current.cells))
        joining = self._best_first(neighbours)

        def size_at(share: float) -> int:
            return max(goal, min(len(members) - 1, int(share * len(members))))

        if self._coarse:
            bold = size_at(QUICK_COARSE)
            careful = size_at(QUICK)
        else:
            slow = (1 - self._pace) ** (HURRY if hiding else 1)
            bold = size_at(min(QUICK, slow))
            careful = size_at(slow)
        proposals = [members[:bold], members[:careful]]
        worth = self._worth
        for count in SWAPS:
            possible = count <= min(len(joining), careful // 2)
            if possible and worth[joining[count - 1]] > worth[members[careful - count]]:
                proposals.append(np.concatenate([members[: careful - count], joining[:count]]))
        return [np.isin(np.arange(self._grid.count), cells) for cells in proposals]

    def _accept(self, choice: Choice) -> None:
        dropped = self._best_first(np.flatnonzero(self._current.cells & ~choice.cells))
        self._round += 1
        self._rank[dropped] = self._round - np.arange(len(dropped)) / len(dropped)
        self._current = choice
        self._fresh = False
