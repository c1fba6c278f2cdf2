from banister import Event, hook, host


@hook
def on_event(event: Event) -> None:
    if event.kind == "tool_end":
        host.set_context("last_tool", event.tool)
