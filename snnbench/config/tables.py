"""The keys that overrule what would be worked out of a table."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from snnbench.config.base import Section, Several
from snnbench.data.tables.table import TableOptions
from snnbench.errors import InputError


def _line(value: object) -> int | str:
    text = str(value).strip().casefold()
    if text != "none" and not (text.isdecimal() and int(text) > 0):
        raise InputError(f"give the header's line, from 1, or none; not '{value}'.")
    return text if text == "none" else int(text)


class TableKeys(Section):
    part: str | None = Field(None, description="a workbook's sheet, or the variable of a MAT or NPZ file")
    header: Annotated[int | Literal["none"], BeforeValidator(_line)] | None = Field(
        None, description="the line that names a table's columns, from 1; or none"
    )
    skip: int | None = Field(None, ge=0, description="lines at the top of a table that hold no data")
    time: str | None = Field(None, description="a table's column of times, or none")
    missing: Several[str] | None = Field(None, description="more ways in which a table marks a gap, such as -999")

    @property
    def table_options(self) -> TableOptions:
        return TableOptions(self.header, self.skip or 0, self.time, tuple(self.missing or ()))
