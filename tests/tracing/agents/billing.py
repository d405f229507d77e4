"""The one tool of every agent here."""


def refund(order: str, amount: int) -> str:
    """Refund an order."""
    if amount == 13:
        raise ValueError("the ledger is locked")
    return f"refunded {amount} on {order}"
