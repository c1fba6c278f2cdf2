import { find, guardrail, redact } from "banister";

const EMPLOYEE_ID = /EMP-[0-9]{6}/g;

export default guardrail({
  config: {
    label: { type: "string", description: "What stands in place of an ID.", default: "EMPLOYEE_ID" },
  },
  confidential: true,
  reach: 1,
  check: (subject, config) => redact(find(EMPLOYEE_ID, subject.text, config.label)),
});
