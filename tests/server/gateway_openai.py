"""The official client against the server, for an agent and for a model of each API."""

import os
import unittest

import openai

QUESTION = f"Is {os.environ['SECRET']} my key?"
MESSAGES = [{"role": "user", "content": QUESTION}]
ANSWER = "The key that you asked me for is [OPENAI_API_KEY] and that is all."

client = openai.OpenAI(max_retries=0)


class Gateway(unittest.TestCase):
    def test_models(self):
        self.assertEqual(
            [model.id for model in client.models.list()], ["front", "default", "modern"]
        )
        with self.assertRaises(openai.NotFoundError):
            client.chat.completions.create(model="small", messages=MESSAGES)
        with self.assertRaises(openai.AuthenticationError):
            client.with_options(api_key="another").models.list()

    def test_chat_completions(self):
        for model in ["front", "default"]:
            completion = client.chat.completions.create(model=model, messages=MESSAGES)
            self.assertEqual(completion.choices[0].message.content, ANSWER)
            options = {"include_usage": True}
            with client.chat.completions.stream(
                model=model, messages=MESSAGES, stream_options=options
            ) as stream:
                completion = stream.get_final_completion()
            message = completion.choices[0].message
            self.assertEqual((message.role, message.content), ("assistant", ANSWER))
            self.assertEqual(completion.usage.total_tokens, 15)
        with self.assertRaises(openai.APIError) as blocked:
            list(client.chat.completions.create(model="default", messages=MESSAGES, stream=True))
        self.assertEqual(blocked.exception.code, "secrets")

    def test_responses(self):
        for model in ["front", "modern"]:
            self.assertEqual(
                client.responses.create(model=model, input=QUESTION).output_text, ANSWER
            )
            with client.responses.stream(model=model, input=QUESTION) as stream:
                deltas = [
                    event.delta for event in stream if event.type == "response.output_text.delta"
                ]
                self.assertEqual(
                    ("".join(deltas), stream.get_final_response().output_text),
                    (ANSWER, ANSWER),
                )
        with self.assertRaises(openai.APIError) as blocked:
            list(client.responses.create(model="modern", input=QUESTION, stream=True))
        self.assertEqual(blocked.exception.code, "secrets")

    def test_a_tripwire(self):
        with self.assertRaises(openai.BadRequestError) as blocked:
            client.responses.create(model="front", input="Do my homework")
        self.assertEqual(
            (blocked.exception.type, blocked.exception.code),
            ("guardrail_blocked", "misfit"),
        )


unittest.main()
