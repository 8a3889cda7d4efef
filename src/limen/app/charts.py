"""The coordinates of the charts, which ``templates/parts.html`` draws as SVG."""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from matplotlib.ticker import MaxNLocator


@dataclass(frozen=True)
class Chart:
    """Ages from ``low`` to ``high`` across, and values from 0 to ``top`` upward."""

    low: float
    high: float
    top: float
    width: int = 400
    height: int = 120

    def x(self, age: Any) -> Any:
        return np.round((age - self.low) / (self.high - self.low) * self.width, 1)

    def y(self, value: Any) -> Any:
        return np.round((1 - np.minimum(value / self.top, 1)) * self.height, 1)

    @property
    def ticks(self) -> list[float]:
        locator = MaxNLocator(7, steps=[1, 2, 5, 10])
        ages = cast(Any, locator.tick_values(self.low, self.high)).round(9).tolist()
        return [age for age in ages if self.low <= age <= self.high]

    def line(self, ages: Any, values: Any) -> str:
        """The points of a curve."""
        return self._points(*self._sampled(ages, values, self.low, self.high))

    def area(self, ages: Any, values: Any, start: float, end: float) -> str:
        """The outline of what is under a curve between two ages."""
        at, heights = self._sampled(ages, values, max(start, self.low), min(end, self.high))
        return self._points(np.r_[at[0], at, at[-1]], np.r_[0, heights, 0])

    def band(self, ages: Any, lower: Any, upper: Any) -> str:
        """The outline of what is between two curves."""
        return self._points(np.r_[ages, ages[::-1]], np.r_[lower, upper[::-1]])

    def _sampled(self, ages: Any, values: Any, start: float, end: float) -> tuple[Any, Any]:
        at = np.linspace(start, end, self.width // 2)
        return at, np.interp(at, ages, values)

    def _points(self, ages: Any, values: Any) -> str:
        return " ".join(f"{x:g},{y:g}" for x, y in zip(self.x(ages), self.y(values), strict=True))
