"""The functions that a plugin has marked. They are collected once, while it is built."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, get_type_hints, overload

from ._shape import Shape, parameters_of
from ._types import Verdict

Check = TypeVar("Check", bound=Callable[..., Verdict])
Function = TypeVar("Function", bound=Callable[..., object])


@dataclass
class Marked:
    function: Callable[..., Any]
    takes_config: bool

    def __call__(self, /, *arguments: object, **named: object) -> Any:
        config = {"config": registry.config} if self.takes_config else {}
        return self.function(*arguments, **named, **config)


@dataclass
class Registry:
    check: Marked | None = None
    confidential: bool = False
    reach: int | None = None
    tools: dict[str, tuple[Marked, Shape]] = field(default_factory=dict)
    hooks: list[Marked] = field(default_factory=list)
    config_type: type | None = None
    config: object = None

    def mark(self, function: Callable[..., object]) -> Marked:
        if inspect.iscoroutinefunction(function):
            raise TypeError(f"{function.__name__} is async; a plugin's functions are plain ones")
        takes_config = "config" in inspect.signature(function).parameters
        if takes_config:
            config_type = get_type_hints(function).get("config")
            if config_type is None or self.config_type not in (None, config_type):
                raise TypeError("every `config` parameter must be typed, as the same dataclass")
            self.config_type = config_type
        return Marked(function, takes_config)


registry = Registry()


@overload
def guardrail(check: Check, /) -> Check: ...
@overload
def guardrail(
    *, confidential: bool = False, reach: int | None = None
) -> Callable[[Check], Check]: ...
def guardrail(
    check: Check | None = None, /, *, confidential: bool = False, reach: int | None = None
) -> Check | Callable[[Check], Check]:
    """Makes a function from a `Subject` to a `Verdict` the plugin's check.

    A `confidential` check keeps data from leaving, so it runs first, and before the model.
    `reach` lets answers stream: it is the most consecutive words that a decision can depend on.
    """

    def mark(check: Check) -> Check:
        if registry.check is not None:
            raise TypeError("a plugin has one guardrail")
        registry.check = registry.mark(check)
        registry.confidential, registry.reach = confidential, reach
        return check

    return mark if check is None else mark(check)


def tool(function: Function) -> Function:
    """Offers a function to the model, with its name, docstring and type hints.

    The model reads a string result as it is, any other as JSON, and an exception as its message.
    """
    registry.tools[function.__name__] = registry.mark(function), parameters_of(function, "config")
    return function


def hook(function: Function) -> Function:
    """Calls a function with each `Event`. The run waits for it, and an exception fails the run."""
    registry.hooks.append(registry.mark(function))
    return function
