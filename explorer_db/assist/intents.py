"""Recognises questions that no saved query answers, however many words they share with one."""

import re

from explorer_db.assist.synonyms import plain_words

COMMANDS = {
    "whatif": "predicts the time after a change",
    "compare": "tabulates many runs, or their history",
    "diff": "says what changed between two runs",
    "report": "says what limits the workload, and what to mend first",
}
"""What each does."""

_RUN = r"(?:run|capture|profile|version|kernel|build|release|commit)"
_RUNS = (
    r"(?:runs|captures|profiles|versions|variants|builds|releases|commits|configs|configurations)"
)
_CHANGE = r"(?:change|edit|fix|patch|rewrite|optimi[sz]ation|upgrade|fusion)s?"
_WHOLE = r"(?:it|this|(?:my|the|this|our) (?:\w+ )?(?:kernel|model|code|job|run|workload|training))"
_ASKS_FOR = {
    "whatif": (
        r"what (?:happens |would happen )?if|suppos(?:e|ing)|predict|hypothetical\w*",
        r"(?:would|will|could) (?!you|like).*\b(?:if|save|gain|help|pay off)",
        r"if .*\bwould|^if .*\bwere",
        r"(?:gain|saving|speedup|benefit)s? (?:from|of|by) \w+ing",
        r"worth (?:it|\w+ing)|how much faster (?:\w+ ){0,3}(?:with|without|if)",
    ),
    "compare": (
        r"sweep|autotun\w+",
        rf"(?:across|among|compare|which of|over the last|rank (?:all|my|the|these)) "
        rf"(?:\w+ ){{0,3}}{_RUNS}",
        r"(?:which|best|fastest) (?:variant|config|configuration|commit)",
    ),
    "diff": (
        r"what (?:has |have i )?changed|regress\w*|before (?:and|vs|versus) after|diff",
        rf"(?:did|has|does) (?:my|the|this|our) (?:\w+ )?{_CHANGE} "
        rf"(?:make|made|help|work|improve)\w*",
        rf"(?:than|from|with|to|against|since) (?:the |my )?"
        rf"(?:previous|last|old|earlier|other) {_RUN}",
        r"(?:previous|old|earlier) one|(?:faster|slower|better) now",
        r"(?:than|from|with|to|against|since|between|vs) (?:the |my )?(?:baseline|yesterday)"
        r"|than before|baseline (?:and|vs|with)",
        rf"(?:two|both) {_RUNS}|(?:get|got|become|became) (?:slower|worse)",
    ),
    "report": (
        rf"why (?:is|does|was) {_WHOLE} (?:so |run |running |take so )?(?:slow|slowly|long)",
        rf"(?:make|get) {_WHOLE} (?:\w+ ){{0,2}}faster|speed {_WHOLE} up",
        rf"(?:speed up|optimi[sz]e|improve|tune) (?:{_WHOLE}|(?:the )?performance)",
        rf"(?:limits|limiting|slows|slowing|holding|wrong with) (?:down )?"
        rf"(?!(?:this|the|my) (?:profile|capture|trace)){_WHOLE}",
        r"should (?:i|we) (?:optimi[sz]e|fix|change|improve|focus|start|work on)",
        r"how (?:do|can|should|to) (?:i |we )?(?:reduce|avoid|fix|improve|get rid of)",
        r"(?:losing|wasting) (?:time|performance)",
        r"advice|recommend\w*|suggestions?|(?:performance|perf) (?:problem|issue|bug)s?",
        r"(?:what|where) (?:s|is|are) (?:the|my) (?:\w+ )?bottlenecks?(?! engine)",
    ),
}
_PATTERNS = {name: re.compile(rf"\b(?:{'|'.join(each)})\b") for name, each in _ASKS_FOR.items()}

# A request for instructions, a definition or an edit, or for rows that pass a test.
_NOT_A_QUERY = re.compile(
    r"^(?:how (?:do|can|should) (?:i|we|you)|how to) "
    r"(?!see|find|tell|check|know|get|view|list|show)"
    r"|^(?:please )?(?:define|explain (?:what|how)|write|rewrite|install|delete|remove|drop"
    r"|convert) "
    r"|^what (?:is|s) (?:an? |\w+$|the \w+ (?:model|method)$)"
    r"|^what does .* (?:mean|stand for)$"
    r"|\b(?:than|above|below|under|exceed\w*|at least) \d|\b\d+(?:st|nd|rd|th) (?!percentile)"
)
_OPPOSITES = (
    re.compile(
        r"\b(?:(?<!or )not|no|non|none|nothing|never|neither|cannot|without|except|excluding"
        r"|outside|nobody|off(?! chip)|other than|apart from"
        r"|\w+n t|(?:is|are|was|were|do|does|did)nt)\b"
    ),
    re.compile(r"\b(?:(?<!at )least|fewest|(?:small|short|low|fast|quick|cheap|light|tini)est)\b"),
)


def command_for(question: str) -> str | None:
    """Return the one of `COMMANDS` that the question is for, if any."""
    words = plain_words(question)
    return next((name for name, pattern in _PATTERNS.items() if pattern.search(words)), None)


def can_answer(description: str, question: str) -> bool:
    """Tell whether a query that is so described can answer a question of this form.

    A ranking by words is blind to "not" and "least", and would give the opposite of what was asked.
    """
    own, words = plain_words(description), plain_words(question)
    if _NOT_A_QUERY.search(words):
        return False
    return all(each.search(own) for each in _OPPOSITES if each.search(words))
