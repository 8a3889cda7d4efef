"""The form in which a trait's codes are put in order."""

from dataclasses import dataclass
from typing import Self

from limen.app.reference.plan import Column, Plan


@dataclass(frozen=True)
class Editor:
    """One trait's codes, each a ``stage``, the ``same`` as the last, ``missing``, or undecided."""

    column: Column
    codes: list[tuple[str, str]]
    alike: list[str]  # the other traits that one answer could settle

    @classmethod
    def of(cls, plan: Plan) -> Self | None:
        """For the trait that the user asked to see, or else the question with the most codes."""
        staged = [column for column in plan.columns if column.stages or column.question]
        asked = [column for column in staged if column.name == plan.entries.editing]
        unsettled = [column for column in staged if column.question]
        if not asked and not unsettled:
            return None
        column = max(asked or unsettled, key=lambda one: len(_codes(one)))
        absent = [(code, "missing") for code in plan.entries.missing.get(column.name, [])]
        codes = _codes(column) + absent
        draft = plan.entries.drafts.get(column.name, [])
        known = dict(codes).keys()

        def is_alike(other: Column) -> bool:
            own = dict(_codes(other)).keys()
            return own <= known if other.question else not column.question and own == known

        alike = [other.name for other in staged if other is not column and is_alike(other)]
        return cls(column, draft if dict(draft).keys() == known else codes, alike)


def _codes(column: Column) -> list[tuple[str, str]]:
    if question := column.question:
        return [(code, "" if code in question.doubtful else "stage") for code in question.codes]
    stages = column.stages.codes if column.stages else ()
    return [(code, "same" if k else "stage") for stage in stages for k, code in enumerate(stage)]
