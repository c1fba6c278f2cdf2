import { hook } from "banister";
import { setContext } from "banister/host";

export default hook({
  onEvent(event) {
    if (event.kind === "tool_end") setContext("last_tool", event.tool);
  },
});
