"""A rule's life: said, shown, repeated at its action, contradicted, dropped and promoted."""

import re

from forelore.capture import projects
from forelore.context import Context
from forelore.records import AGENT
from forelore.store.captured import lessons
from tests.hosts.sessions import Session, tools

RULE = "From now on, never add snapshot tests."


def rules(service, root):
    return [one["text"] for one in service.list_rules(repo_root=root)["rules"]]


def test_the_user_is_told_how_to_drop_it_and_that_works(root, service, cli):
    notice = Session(root).reply("UserPromptSubmit", prompt=f"Fix the VAT. {RULE}")["systemMessage"]
    assert (RULE in notice, "\n" in notice) == (True, False)
    assert f'"{RULE}"' in Session(root, "two").start()
    assert RULE in tools(service, root)("session")
    assert RULE in service.recall("may I write snapshot tests?", repo_root=root)["context"]

    command = notice.rpartition(": forelore ")[2].split()
    assert cli(*command, cwd=root).exit_code == 0
    assert RULE not in Session(root, "three").start()
    cli("undo", command[-1])
    assert RULE in cli("rules").output
    tools(service, root)("update_memory", memory_id=command[-1], retire=True)
    assert rules(service, root) == []


def test_rules_come_before_the_handoff_and_take_no_room_from_memories(root, service):
    service.remember("Prices are whole cents.", repo_root=root, pinned=True)
    agent = Session(root)
    with Context(caller=AGENT) as agent.server:
        for number in range(60):
            agent.prompt(f"From now on, never import from the legacy{number}x package.")
        agent.turn("Port the VAT.", "Done with the VAT.", "vat.py")
    said = Session(root, "two").start()
    assert said.index("legacy59x") < said.index("Last session") < said.index("whole cents")
    assert said.count(') "From now on') + int(re.search(r"And (\d+) more", said)[1]) == 60


def test_only_the_users_own_words_count(root, service):
    agent = Session(root)
    agent.prompt(f"What does this mean?\n```\n{RULE}\n```")
    agent.prompt(RULE, agent_id="helper")
    agent.prompt("Don't touch the tests yet.")
    agent.shell(f"echo '{RULE}'")
    agent.stop(last_assistant_message=RULE)
    agent.prompt(f"<private>{RULE}</private>")
    assert rules(service, root) == []


def test_it_comes_again_at_its_action_and_at_no_other(root):
    Session(root).turn(f"{RULE} Always use pnpm, not npm.", "Noted.")
    agent = Session(root, "two")
    agent.start()
    agent.prompt("Add the cart.")
    assert "rule" not in agent.shell("ls") + agent.edit("vat.py")
    assert "Always use pnpm" in agent.said(
        "PostToolUse", tool_name="Bash", tool_input={"command": "npm install left-pad"}
    )
    given = {"file_path": str(root / "cart.test.ts"), "content": "expect(cart).toMatchSnapshot()"}
    assert RULE in agent.said("PostToolUse", tool_name="Write", tool_input=given)
    assert RULE not in agent.said("PostToolUse", tool_name="Write", tool_input=given)


def test_a_contradiction_stands_beside_it_and_a_repetition_adds_nothing(root, service):
    agent = Session(root)
    for said in ("Always use pnpm.", RULE, "Always use pnpm.", "From now on, use yarn."):
        notice = (agent.reply("UserPromptSubmit", prompt=said) or {}).get("systemMessage")
    assert 'beside "Always use pnpm."' in notice
    assert len(rules(service, root)) == 3
    lines = Session(root, "two").start().splitlines()[3:6]
    assert ["yarn" in lines[0], "may conflict" in lines[1], "pnpm" in lines[1]] == [True] * 3


def test_rules_keep_to_their_project_and_follow_it(root, repo, service, tmp_path):
    Session(root).start()
    Session(root).prompt(RULE)
    moved = root.rename(tmp_path / "moved")
    assert RULE in Session(moved, "two").start()
    other = type(repo)(root)
    other.touch("a.py")
    assert RULE not in Session(root, "three").start()

    names = [one["name"] for one in service.list_repos()["repos"]]
    service.join_repos(*names, confirmed=True)
    assert RULE in Session(root, "four").start()
    service.split_repo(root, name="again")
    assert (rules(service, root), rules(service, moved)) == ([], [RULE])


def test_a_folder_keeps_its_rules_when_it_gets_git(tmp_path, repo):
    (folder := tmp_path / "plain").mkdir()
    Session(folder).prompt(RULE)
    type(repo)(folder).touch("a.py")
    assert RULE in Session(folder, "two").start()


def test_promoting_makes_it_a_pinned_memory_that_is_said_once(root, service, cli):
    Session(root).prompt(RULE)
    cli("promote", service.list_rules(repo_root=root)["rules"][0]["id"], cwd=root)
    (memory,) = service.list_memories()["memories"]
    assert (memory["content"], memory["pinned"]) == (RULE, True)
    said = Session(root, "two").start()
    assert (said.count(RULE), RULE in said.splitlines()[3]) == (1, True)


def test_the_remember_tool_pins(root, service):
    tools(service, root)("remember", content="Prices are whole cents.", pinned=True)
    assert service.list_memories()["memories"][0]["pinned"]


def test_doubtful_rules_never_push_a_plain_one_out_of_the_brief(root, service):
    agent = Session(root)
    agent.prompt(RULE)
    own = projects.every(service._ctx)
    for number in range(60):
        doubtful = lessons.rules(own)[-1]._replace(id=f"rule_{number}", sure=False)
        lessons.add_rule(own, doubtful._replace(text=f"No more {number}.", at=2e9))
    assert RULE in Session(root, "two").start().splitlines()[3]


def test_a_dropped_rule_is_quoted_nowhere(root, service):
    Session(root).turn(f"Port the VAT rounding. {RULE}", "It is ported.", "vat.py")
    Session(root).turn(RULE, "Understood, no snapshot tests.")
    service.drop_rule(service.list_rules(repo_root=root)["rules"][0]["id"])
    said = Session(root, "two").prompt("Add snapshot tests for the VAT rounding.")
    said += service.recall("snapshot tests", repo_root=root)["context"]
    assert ("Port the VAT" in said, "snapshot" in said) == (True, False)


def test_a_rule_outlasts_the_erasure_of_one_session_that_said_it(root, service, home):
    for name in ("one", "two", "three"):
        Session(root, name).prompt(RULE)
    service.erase_captured(session_id="one", confirmed=True)
    (rule,) = service.list_rules(repo_root=root)["rules"]
    assert service.erase_captured(rule["id"], confirmed=True)["exchanges"] == 2
    assert not any(b"snapshot" in path.read_bytes() for path in home.glob("*.capture*"))
