"""Everything that ClaimSieve says to a model."""

from claimsieve.errors import ClaimSieveError

ANSWER = "{question}\nThink step by step in a few short sentences."


def answer_prompt(template: str, question: str) -> str:
    if "{question}" not in template:
        raise ClaimSieveError("The prompt must contain {question}.")
    return template.replace("{question}", question)
