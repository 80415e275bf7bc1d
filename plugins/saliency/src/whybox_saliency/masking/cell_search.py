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
from whybox_saliency.masking.cell_scores import Grid, Trials

FIRST_CELLS = 24
"""The most cells that the frame is first cut into."""
FEWEST, MOST, MOST_IF_NEEDED = 8, 30, 48
"""Cells that are left when they are quartered: as many as cover the box, within these limits."""
RETESTED, RETESTED_AT_LEAST = 0.45, 20
"""The weakest share of the set is tested in each round. The others keep their last worth."""
NEIGHBOURS = 32
"""Cells outside the set that are tested in a round, and may take the place of weaker ones."""
SWAPS = (2, 4, 7)
QUICK, QUICK_COARSE = 0.7, 0.25
"""The share of the set that stays, in a round in which that costs nothing."""
HURRY = 1.7
"""How much more a round drops if it tests each cell twice, shown and hidden."""
NO_LOSS, LOSS = 0.015, 0.06
"""Of merit: what counts as nothing, and what smaller cells should be tried for."""
GONE, ALIVE, REVIVED = 0.01, 0.1, 0.5
"""Shares of the score. Under the first, showing a set tells nothing; over the others, hiding it starts to fail."""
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


class Narrowing:
    """One search, down to cells of the grid `finest`. Each careful round drops the share `pace` of the set."""

    def __init__(self, trials: Trials, finest: Grid, box_area: int, pace: float) -> None:
        self._trials, self._finest, self._box_area, self._pace = trials, finest, box_area, pace
        self._grid = finest
        while self._grid.count > FIRST_CELLS:
            self._grid = Grid(2 * self._grid.side, finest.height, finest.width)
        self._now = Choice(np.ones(self._grid.count, bool), 1.0, 0.0)
        self._by_showing, self._by_hiding, self._rank, self._tries = np.zeros((4, self._grid.count))
        self._contrast = self._grid.sums(trials.contrast)
        self._round, self._fresh = 0, True

    def order(self, progress: Progress) -> Array:
        """The finest cells, the last to be dropped first."""
        last = max(1, int(LAST_AREA * self._box_area / self._finest.side**2))
        levels = round(math.log2(self._grid.side / self._finest.side)) + 1
        for level in range(levels):
            if level:
                self._quarter()
            few = int(np.clip(1.3 * self._box_area / self._grid.side**2, FEWEST, MOST)) if self._coarse else last
            first = self._size
            while self._size > few and self._step(few):
                # Each level takes about twice as long as the one before.
                done = 2**level * (1 + (first - self._size) / (first - few)) - 1
                progress("search", int(99 * done / (2**levels - 1)), 100)
        self._accept(Choice(np.zeros_like(self._now.cells), 0, 1))
        progress("search", 100, 100)
        return np.lexsort((-self._contrast, -self._rank))

    @property
    def _size(self) -> int:
        return int(self._now.cells.sum())

    @property
    def _worth(self) -> Array:
        """What each cell added to the merit when it was last tested."""
        return np.asarray(self._by_showing + self._by_hiding)

    @property
    def _coarse(self) -> bool:
        return self._grid != self._finest

    def _quarter(self) -> None:
        grid, side = self._grid, self._grid.side // 2
        kept = self._now.cells, self._by_showing / 4, self._by_hiding / 4, self._rank
        cells, self._by_showing, self._by_hiding, self._rank = (grid.spread(each, side).ravel() for each in kept)
        self._grid, self._now = Grid(side, grid.height, grid.width), self._now._replace(cells=cells)
        self._contrast, self._tries = self._grid.sums(self._trials.contrast), np.zeros(len(cells))
        self._fresh = True

    def _step(self, few: int) -> bool:
        """Make the set smaller, unless it is better to quarter its cells first."""
        members = self._best_first(np.flatnonzero(self._now.cells))
        if not self._fresh:
            members = members[-max(RETESTED_AT_LEAST, int(RETESTED * len(members))) :]
        neighbours = self._neighbours()
        tested = np.concatenate([members, neighbours])
        # Hiding a large set nearly always takes the score away, and then need not be tested cell by cell.
        hiding = self._now.without > ALIVE or self._now.alone < GONE
        if hiding:
            self._test_hidden(tested)
        else:
            self._by_hiding[tested] = 0
        self._test_shown(tested)
        choice = self._choose(neighbours, few, hiding)
        if choice.without > REVIVED and not hiding:  # what was dropped can stand in for what was kept
            self._test_hidden(tested)
            choice = self._choose(neighbours, few, hiding=True)
        small = self._size <= MOST_IF_NEEDED and self._size * self._grid.side**2 <= 1.5 * self._box_area
        if self._coarse and small and choice.merit < min(self._now.merit, 1) - LOSS:
            return False
        self._accept(choice)
        return True

    def _test_shown(self, cells: Array) -> None:
        self._by_showing[cells] = self._effects(cells, alone=True)[1] if self._now.alone >= GONE else 0

    def _test_hidden(self, cells: Array) -> None:
        without, self._by_hiding[cells] = self._effects(cells, alone=False)
        self._now = self._now._replace(without=without)

    def _best_first(self, cells: Array) -> Array:
        """Of cells that are worth the same, those that look least like the baseline come first."""
        return np.asarray(cells[np.lexsort((-self._contrast[cells], -self._worth[cells]))])

    def _neighbours(self) -> Array:
        """Cells at the set's edge that stand out from the baseline, and have not been tried too often."""
        if self._coarse or self._fresh or self._now.alone < GONE:
            return np.zeros(0, int)
        cells = self._grid.around(self._now.cells)
        cells = cells[np.argsort(-self._contrast[cells] / (1 + self._tries[cells]), kind="stable")[:NEIGHBOURS]]
        self._tries[cells] += 1
        return np.asarray(cells)

    def _effects(self, cells: Array, *, alone: bool) -> tuple[float, Array]:
        """The set's score, and what each cell adds to the merit by being in the set."""
        now, flipped = self._trials.effects(self._grid, self._now.cells, cells, alone=alone)
        return now, (math.sqrt(now) - np.sqrt(flipped)) * np.where(self._now.cells[cells] == alone, 1, -1)

    def _choose(self, neighbours: Array, few: int, hiding: bool) -> Choice:
        """A much smaller set if that loses nothing, or else the best of some that are a little smaller."""
        sets = self._proposals(neighbours, few, hiding)
        alone = self._trials.scores(self._grid, sets, alone=True) if self._now.alone >= GONE else [0.0] * len(sets)
        # Scoring a hidden set costs a whole pass, so it is foretold from its cells' effects.
        root = math.sqrt(self._now.without) + self._by_hiding[self._now.cells].sum()
        without = [min(max(root - self._by_hiding[cells].sum(), 0), 1) ** 2 for cells in sets]
        bold, *others = map(Choice, sets, alone, without)
        best = max(others, key=lambda choice: choice.merit)
        choice = bold if bold.merit >= min(best.merit, 1) - NO_LOSS else best
        if hiding:
            return choice
        return choice._replace(without=self._trials.scores(self._grid, [choice.cells], alone=False)[0])

    def _proposals(self, neighbours: Array, few: int, hiding: bool) -> list[Array]:
        """The bold set, then the careful one, and that with its weakest cells exchanged for better neighbours."""
        members, joining = self._best_first(np.flatnonzero(self._now.cells)), self._best_first(neighbours)
        slow = (1 - self._pace) ** (HURRY if hiding else 1)
        shares = (QUICK_COARSE, QUICK) if self._coarse else (min(QUICK, slow), slow)
        bold, careful = (max(few, min(len(members) - 1, int(share * len(members)))) for share in shares)
        worth, swaps = self._worth, [n for n in SWAPS if n <= min(len(joining), careful // 2)]
        swaps = [n for n in swaps if worth[joining[n - 1]] > worth[members[careful - n]]]
        lists = [members[:bold], *(np.concatenate([members[: careful - n], joining[:n]]) for n in (0, *swaps))]
        return [np.isin(np.arange(self._grid.count), cells) for cells in lists]

    def _accept(self, choice: Choice) -> None:
        dropped = self._best_first(np.flatnonzero(self._now.cells & ~choice.cells))
        self._round += 1
        self._rank[dropped] = self._round - np.arange(len(dropped)) / len(dropped)
        self._now, self._fresh = choice, False
