"""An environment that needs an action every turn. It is pretend: nothing here touches a real file or shell.

python examples/environment.py [MODEL]
"""

import sys

from rawcall import Agent, Emulator, Tool
from rawcall.agent import ToolResult

TASK = 'Write the text "hello" to the file greeting.txt, then submit your work.'


class Workspace:
    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self.solved = False

    def reset(self) -> str:
        """Start again with an empty workspace."""
        self.files.clear()
        return "The workspace is empty."

    def command(self, line: str) -> str:
        """Run a shell command: ls, or cat FILE."""
        match line.split():
            case ["ls"]:
                return " ".join(self.files) or "There are no files."
            case ["cat", path]:
                return self.files.get(path, f"There is no file {path}.")
        raise ValueError("the only commands are ls and cat FILE")

    def write_file(self, path: str, content: str) -> str:
        """Write text to a file."""
        self.files[path] = content
        return f"Wrote {path}."

    def submit(self) -> str:
        """Submit the finished work."""
        if self.files.get("greeting.txt", "").strip() != "hello":
            raise ValueError("greeting.txt does not hold hello yet")  # a call that fails does not end the round
        self.solved = True
        return "Accepted."

    def exit(self) -> str:
        """Give up and leave."""
        return "Gave up."


def show(result: ToolResult) -> None:
    print(f"{result.call.name}({result.call.arguments_json}) -> {result.text}")


def main(emulator: Emulator) -> None:
    workspace = Workspace()
    endings = [Tool(workspace.submit, ends_round=True), Tool(workspace.exit, ends_round=True)]
    agent = Agent(
        emulator,
        tools=[workspace.reset, workspace.command, workspace.write_file, *endings],
        tool_choice="required",
        parallel_tool_calls=False,  # each action depends on the last
        max_rounds=6,
        on_result=show,
    )
    result = agent.run(TASK)
    print(f"Solved: {workspace.solved}. Stop reason: {result.stop_reason}.")


if __name__ == "__main__":
    with Emulator(*sys.argv[1:2]) as emulator:
        main(emulator)
