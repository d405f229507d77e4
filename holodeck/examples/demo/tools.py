"""The ticket desk's tools. They change nothing, so every case can run again and again."""

import datetime

_BOOKINGS = {"ann@example.com": "B117", "raj@example.com": "B131"}


def tickets_left(date: str) -> str:
    return f"{40 + _read_date(date).day} tickets left"


def book_tickets(date: str, count: int) -> str:
    return f"Booked {count} tickets as B{200 + _read_date(date).day}"


def find_booking(email: str) -> dict[str, str]:
    if email not in _BOOKINGS:
        raise LookupError(f"{email} has no booking")
    return {"booking_id": _BOOKINGS[email]}


def cancel_booking(booking_id: str) -> str:
    if booking_id not in _BOOKINGS.values():
        raise LookupError(f"there is no booking {booking_id}")
    return f"Cancelled {booking_id}"


def _read_date(text: str) -> datetime.date:
    try:
        return datetime.date.fromisoformat(text)
    except ValueError:
        raise ValueError(f"cannot read the date {text!r}") from None
