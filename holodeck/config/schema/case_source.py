"""`test_cases_file`: where the cases are, and what the file calls their parts."""

from typing import Annotated

from pydantic import BeforeValidator, Field

from holodeck.config.schema.base import Block, Text, as_list


class CaseSource(Block):
    path: Text
    columns: Annotated[dict[str, Text], Field(min_length=1)] | None = None
    """Our name to the file's, or to a position counted from 1, a path or a template."""
    key: Text | None = None
    sheets: Annotated[list[Text], Field(min_length=1), BeforeValidator(as_list)] | None = None
