"""The OpenAI Agents SDK, running its own loop and tool with the server as its model."""

import os
import unittest

from agents import (
    Agent,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    Runner,
    function_tool,
)
from openai import AsyncOpenAI

QUESTION = f"Is {os.environ['SECRET']} my key?"
ANSWER = "The key that you asked me for is [OPENAI_API_KEY] and that is all."


@function_tool
def look_up(city: str) -> str:
    """Finds who knows a city."""
    return f"Ask ada@example.com about {city}"


class Gateway(unittest.IsolatedAsyncioTestCase):
    async def converse(self, api, model, tools):
        async with AsyncOpenAI(max_retries=0) as client:
            agent = Agent(
                name="guide",
                instructions="Be brief.",
                model=api(model, client),
                tools=tools,
            )
            whole = await Runner.run(agent, QUESTION)
            streamed = Runner.run_streamed(agent, QUESTION)
            events = [
                event.data
                async for event in streamed.stream_events()
                if event.type == "raw_response_event"
            ]
        shown = "".join(
            event.delta for event in events if event.type == "response.output_text.delta"
        )
        self.assertEqual([whole.final_output, streamed.final_output, shown], [ANSWER] * 3)
        self.assertEqual(
            [len(run.raw_responses) for run in (whole, streamed)], [1 + len(tools)] * 2
        )

    async def test_a_model_over_chat_completions(self):
        await self.converse(OpenAIChatCompletionsModel, "default", [look_up])

    async def test_a_model_over_responses(self):
        await self.converse(OpenAIResponsesModel, "modern", [look_up])

    async def test_an_agent(self):
        for api in [OpenAIChatCompletionsModel, OpenAIResponsesModel]:
            await self.converse(api, "front", [])


unittest.main()
