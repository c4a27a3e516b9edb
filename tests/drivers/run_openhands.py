"""Runs OpenHands' default agent in the current folder: run_openhands.py MODEL BASE_URL TASK"""

import sys

from openhands.sdk import LLM, Conversation
from openhands.tools.preset.default import get_default_agent

model, base_url, task = sys.argv[1:]
agent = get_default_agent(llm=LLM(model=model, base_url=base_url, api_key="dummy"), cli_mode=True)
session = Conversation(agent=agent, workspace=".")
try:
    session.send_message(task)
    session.run()
finally:
    session.close()
