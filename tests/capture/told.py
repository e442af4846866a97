"""A small project whose history gives advice, and short ways to read a session's record."""

from forelore.cli.demo.projects import JOB, WRITER, build_report
from tests.hosts.sessions import Session

TASK = "Add a refund column to the report"
NOTE = "The quokka ledger wants the amount in the last column."
RULE = "From now on, never add snapshot tests."

__all__ = ["JOB", "WRITER"]


def report(folder):
    build_report(root := folder / "reports")
    return root


def work(root, name="one", *, whole=True):
    """A turn that changes the writer and, if `whole`, the job. Returns all that it was told."""
    agent = Session(root, name)
    said = [agent.start(), agent.prompt(TASK), agent.read(WRITER)]
    text = (root / WRITER).read_text().replace("'amount'", f"'{name}', 'amount'")
    said.append(agent.edit(WRITER, text))
    if whole:
        said.append(agent.edit(JOB, (root / JOB).read_text().replace("-f2,", "-f2,1")))
    said.append(
        agent.stop(last_assistant_message="The column is there. The docs are not done yet.")
    )
    return [one for one in said if one]


def replies(service, name="one"):
    return [reply for turn in service.get_session(name)["turns"] for reply in turn["replies"]]


def items(service, name="one", source=None):
    found = (item for reply in replies(service, name) for item in reply["items"])
    return [item for item in found if source in (None, item["source"])]
