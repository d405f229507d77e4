"""The import path that graders use. It is part of the agent format."""

from holodeck.scoring.grader_api import GraderContext, GraderResult

__all__ = ["GraderContext", "GraderResult"]
