"""What the result that a model was sent says of whether its call was run."""

import re

_OF_A_FRAMEWORK = re.compile(
    r"Error: \S+ is not a valid tool, try one of"
    r"|Error: Tool '\S+' not found$"
    r"|ValueError\(.Invalid arguments for function "
)
"""What LangGraph's ToolNode and Anthropic's tool runner tell the model, which is all that shows it."""

_REFUSED = (
    r"(denied|declined|rejected|refused|blocked|skipped|vetoed|disallowed"
    r"|not (approved|allowed|permitted|authori[sz]ed|run|executed))"
)
_PERSON = r"(user|human|operator|reviewer|approver|supervisor|guardrail)"
_IN_WORDS = re.compile(
    rf"^\W*(error\W+)?{_REFUSED}\W*($|[:.,;-] )"
    rf"|\b{_PERSON} (has )?({_REFUSED}|cancell?ed (the|this) (tool|call|action)|did not (approve|allow|confirm))"
    rf"|\b{_PERSON} (said no|does(n't| not) want to proceed)|\b(cancell?ed|aborted) by (the )?{_PERSON}\W*$"
    rf"|\b{_REFUSED} by (the |an? )?({_PERSON}|policy)"
    rf"|\b(approval|tool|call|action|execution) (was |is |has been )?{_REFUSED}"
    r"|\b(needs|requires) (\w+ )?approval|\bapproval (is )?(required|needed)|\bunknown (tool|function)\b"
    r"|^\W*(awaiting|waiting for|pending|held for) (\w+ )?(approval|confirmation)"
    r"|^\W*(error\W+)?(permission|access) denied|\btool (\S+ )?(is )?(disabled|not (available|found))|\bno such tool\b"
    r"|^\W*(approved|allowed|executed)\W+false\b|\bconfirmation (is )?(required|needed)"
    r"|\w\(\) (missing \d+ required|got an unexpected keyword)",
    re.IGNORECASE,
)
_LONGEST = 300


def is_frameworks_refusal(result: object) -> bool:
    """Return whether it is the fixed text with which a framework refuses a call."""
    return isinstance(result, str) and bool(_OF_A_FRAMEWORK.match(result))


def reads_like_a_refusal(result: object) -> bool:
    """Return whether it is worded like one. A tool that ran may say the same, so alone this is only a doubt."""
    text = str(result)
    return len(text) <= _LONGEST and bool(_IN_WORDS.search(text))
