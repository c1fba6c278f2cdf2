# Tools that use each part of the helper. The tests append this file to the template's.

import random
from dataclasses import dataclass

from banister import host, http, tool


@dataclass
class Order:
    item: str
    count: int = 1


@tool
def total(orders: list[Order], note: str | None = None) -> object:
    """Adds up."""
    return {"total": sum(order.count for order in orders), "note": note}


@tool
def post(url: str) -> str:
    """Posts a long body."""
    return str(http.post(url, {"text": "好" * 5000}).success().status)


@tool
def relay() -> str:
    """Asks an agent about the context's user."""
    with host.span("relay"):
        host.set_context("seen", value=True)
        return host.run_agent("assistant", host.context("user")["name"])


@tool
def draw() -> str:
    """Draws a number."""
    print("drawing")
    return f"drew {random.random()}"


@tool
def pack() -> bytes:
    """Returns what no model can read."""
    return b"packed"
