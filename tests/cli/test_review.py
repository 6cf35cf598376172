import json
import subprocess

import pytest

from crosswire.streams.kafka.records import partition_for
from tests.cli.operators.support import documented, start_worker
from tests.streams.rewrite.support import run
from tests.support.audit import Audit
from tests.support.deployment import CROSSWIRE, Deployment

SKILL = {"kind": "skill", "name": "add-endpoint", "description": "Add an endpoint to the API"}
RIVALS = [
    {"id": "moment", "text": "Use Moment for date formatting", "time": "2025-01-12"},
    {"id": "date-fns", "text": "Use date-fns for date formatting", "confidence": 0.9},
]
PROJECTS = {
    "storefront": [
        SKILL | {"steps": ["Write the handler", "Register the route"]},
        SKILL | {"steps": ["Write the handler", "Validate the body", "Register the route"]},
        *RIVALS,
        {"id": "secrets", "text": "Never commit secrets", "severity": "critical"},
    ],
    "override": RIVALS,
    "scoped": RIVALS,
    "merged": RIVALS,
    "blocked": [
        {"id": "yes", "text": "Use localStorage for tokens \x1b[2J[red]"},
        {"id": "no", "text": "Never use localStorage for tokens \x1b[2J[red]"}
        | {"severity": "critical"},
    ],
}


def publish(deployment, projects):
    events = [
        {"project": project, "time": "2026-03-01T09:00:00Z", **event}
        for project, own in projects.items()
        for event in own
    ]
    deployment.run("publish", "-", stdin="\n".join(map(json.dumps, events)), check=True)
    Audit(deployment, ["constraints"]).wait_drained()


@pytest.fixture(scope="module")
def shared(kafka, tmp_path_factory):
    with Deployment(kafka.address, tmp_path_factory.mktemp("review")) as deployment:
        start_worker(deployment, "constraints")
        publish(deployment, PROJECTS)
        yield deployment


def answering(deployment, project, *answers, options=()):
    return deployment.run("review", project, *options, stdin="".join(f"{a}\n" for a in answers))


def resolution(deployment, rdkafka, project):
    alerts = (
        json.loads(m.value()) for m in rdkafka.read(deployment.topic("constraints.conflicts"))
    )
    [closed] = [a for a in alerts if (a["key"], a["status"]) == (project, "resolved")]
    return closed["detail"]


def test_the_documented_commands_list_and_then_decide_all_three_kinds(shared, rdkafka):
    listing, asking = documented("subscribers.md", "review")
    listed = shared.run(*listing, stdin="s\n\n", check=True).stdout
    assert listed.startswith("storefront: 1 open conflict, 1 pending critical rule, 1 skill prop")
    side_by_side = [line for line in listed.splitlines() if line.startswith("│")]
    assert "Use Moment" in side_by_side[0]
    assert "Use date-fns" in side_by_side[0]
    assert "Recommended: supersede" in listed

    done = shared.run(*asking, stdin="what\n S \n\napprove\ndiff\ny\n", check=True)
    assert "Answer s, k, c, m, d" in done.stdout
    assert done.stdout.count("Applied.") == 3
    assert "constraint_promoted" in done.stdout
    assert any(line.startswith("+") and "Validate" in line for line in done.stdout.splitlines())
    assert done.stdout.endswith("storefront: nothing to review.\n")
    assert resolution(shared, rdkafka, "storefront")["resolution"]["resolved_by"] == "web-team"


def test_going_against_the_recommendation_takes_a_reason(shared, rdkafka):
    assert answering(shared, "override", "keep old", "", "We need its zones").returncode == 0
    settled = resolution(shared, rdkafka, "override")["resolution"]
    assert (settled["action"], settled["override"]) == ("keep-old", True)
    assert settled["note"] == "We need its zones"


def test_a_refusal_is_shown_with_its_cause_and_the_question_comes_again(shared, rdkafka):
    done = answering(shared, "scoped", "c", "src/", "src/", "", "c", "legacy/", "src/", "")
    assert "Refused: new_scope: expected a scope other than" in done.stdout
    assert done.returncode == 0
    assert resolution(shared, rdkafka, "scoped")["existing"]["scope"] == "legacy/"


def test_a_refusal_that_is_not_corrected_exits_1(shared):
    done = answering(shared, "merged", "m", "x" * 2_001, "")
    assert "Refused: text: expected" in done.stdout
    assert done.returncode == 1
    assert len(json.loads(shared.run("review", "merged", "--json").stdout)["conflicts"]) == 1


def test_an_approval_that_a_conflict_blocks_says_so_and_rule_text_stays_text(shared):
    done = answering(shared, "blocked", "", "a")
    assert "Blocked." in done.stdout
    assert "stays pending" in done.stdout
    assert "\x1b" not in done.stdout
    assert "\\u001b[2J[red]" in done.stdout


def test_skills_and_decision_records_are_written_and_edits_are_kept(shared, tmp_path):
    publish(shared, {"filed": [*RIVALS, SKILL | {"name": "../Add: endpoint", "steps": ["Go"]}]})
    folders = "--skills-dir", tmp_path / "skills", "--records-dir", tmp_path / "adr"
    assert answering(shared, "filed", "s", "Smaller", options=folders).returncode == 0
    skill, (record,) = tmp_path / "skills/add-endpoint/SKILL.md", (tmp_path / "adr").iterdir()
    front_matter = '---\nname: "add-endpoint"\ndescription: "Add an endpoint to the API"\n---\n'
    assert skill.read_text().startswith(front_matter)
    assert "Reason: Smaller" in record.read_text()
    for file in skill, record:
        file.write_text("Mine")
    assert "someone else" in answering(shared, "filed", options=(*folders, "--list")).stderr
    assert skill.read_text() == record.read_text() == "Mine"


def test_an_unknown_project_is_refused(shared):
    done = shared.run("review", "Storefront", "--list")
    assert (done.returncode, "there is no project 'Storefront'" in done.stderr) == (2, True)


def test_with_no_worker_an_answer_is_not_called_applied(deployment):
    worker = start_worker(deployment, "constraints")
    publish(deployment, {"alone": RIVALS})
    worker.stop()
    done = answering(deployment, "alone", "d", "", options=("--wait", 0.2))
    assert "Published, but no worker has processed it" in done.stdout
    assert (done.returncode, "Applied" in done.stdout) == (1, False)


def test_an_open_session_follows_its_project_through_a_repartition(shared):
    project = next(f"p{n}" for n in range(99) if partition_for(b"p%d" % n, 3) == 2)
    publish(shared, {project: RIVALS})
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [*CROSSWIRE, "review", project, "--wait", "30"]
    with subprocess.Popen(command, env=shared.env, **pipes) as session:
        assert "1 open conflict" in session.stdout.readline()
        run(shared, "repartition", "constraints", 3, "--wait", 0)
        said = session.communicate("s\n\n", timeout=60)[0]
    assert (session.returncode, "nothing to review" in said) == (0, True)
