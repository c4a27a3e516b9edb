"""Runs Harbor's Terminus-2 in the current folder: run_terminus.py MODEL BASE_URL TASK [responses]

Harbor would give it a container. Here its commands run on this machine instead.
"""

import asyncio
import sys
from pathlib import Path

from harbor.agents.terminus_2 import Terminus2
from harbor.environments.base import ExecResult
from harbor.models.agent.context import AgentContext


class ThisMachine:
    session_id = "here"
    default_user = None

    async def exec(self, command, **_):
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec("bash", "-c", command, stdout=pipe, stderr=pipe)
        out, err = await process.communicate()
        return ExecResult(return_code=process.returncode, stdout=out.decode(), stderr=err.decode())

    async def is_dir(self, path, **_):
        return Path(path).is_dir()


async def solve(model, base_url, task, api="chat"):
    machine = ThisMachine()
    agent = Terminus2(
        logs_dir=Path.home(),
        model_name=model,
        api_base=base_url,
        use_responses_api=api == "responses",
        record_terminal_session=False,
    )
    await agent.setup(machine)
    try:
        await agent.run(task, machine, AgentContext())
    finally:
        await machine.exec("tmux kill-session -t terminus-2")


asyncio.run(solve(*sys.argv[1:]))
