import { tool, tools } from "banister";

const countWords = tool({
  name: "count_words",
  description: "Counts the words in a text.",
  parameters: { text: { type: "string", description: "The text to count in." } },
  run({ text }) {
    const words = text.match(/\S+/g)?.length;
    if (!words) throw new Error("the text is empty");
    return { words };
  },
});

export default tools([countWords]);
