// A guardrail that gives each kind of verdict.

import { find, guardrail, redact, reject, tripwire } from "banister";
import { payload } from "banister/host";

export default guardrail({
  check({ text, stage, tool, agent }) {
    if (tool) return reject(`${stage} ${tool} ${agent}`, payload());
    if (text === "trip") return tripwire({ why: "因为" });
    if (text === "raise") throw new Error("oh no");
    const names = find(/我叫(?<name>[^。]+)/dg, text, "NAME", "name");
    // This matches the second half of 🔑.
    return redact([...find(/\udd11/g, text, "KEY"), ...names]);
  },
});
