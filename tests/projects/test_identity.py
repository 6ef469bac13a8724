"""Which project a checkout is, and which project hears of a session's work."""

import shutil

import pytest

from tests.machines import git
from tests.records.keeping import briefing, briefing_without_service, catch_up, keep, read, standing, texts, working
from tests.support import write
from tests.talks import Talk, checkout
from vault_hook.where import normalize_remote_url
from vault_sync.errors import InputError
from vault_sync.vault.properties import read_properties

RULE = "---\nstatus: rule\naction: deny\nproject: api\ntrigger: Bash(npm install*)\n---\n# Use pnpm\n"


def decide(cwd, memory, text):
    talk = working(cwd, memory)
    keep(talk, "decision", text)
    talk.end()
    return talk


def names(memory):
    return sorted(project["name"] for project in memory.call("list_projects").data["projects"])


def project_of(talk):
    return read_properties(talk.note()).first("project").partition("|")[2][:-2]


def clone(origin, folder, remote=""):
    git(origin, "clone", origin, folder)
    if remote:
        git(folder, "remote", "set-url", "origin", remote)
    return folder.resolve()


def add_submodule(parent, library, path):
    git(parent, "-c", "protocol.file.allow=always", "submodule", "add", library, path)
    git(parent / path, "remote", "set-url", "origin", f"git@h.invalid:acme/{library.name}.git")
    return parent / path


@pytest.mark.parametrize(
    "spellings",
    [
        ("git@GitHub.com:Acme/Shop.git", "https://www.github.com/acme/shop/", "GitHub.com/Acme/Shop"),
        ("ssh://git@ssh.github.com:443/Acme/Shop", "ssh.github.com/Acme/Shop", "github.com/acme/shop.git"),
        ("git@ssh.dev.azure.com:v3/Acme/Web/Shop", "https://me@dev.azure.com/Acme/Web/_git/Shop"),
    ],
)
def test_every_spelling_of_a_remote_has_one_key(spellings):
    (key,) = set(map(normalize_remote_url, spellings))
    assert normalize_remote_url(key) == key == key.lower()


@pytest.mark.parametrize("sign", ["push", "link"])
def test_a_clone_is_the_project_of_an_imported_session_that_spelled_its_remote_in_capitals(start, tmp_path, sign):
    memory, past = start(), Talk(tmp_path / "gone/lisbon", folder=tmp_path / "past")
    past.exchange("Move the prices to whole cents.").edit("prices.py")
    if sign == "push":
        past.bash("git push", output="To github.com:Acme/Shop.git\n   1a2b3c4..5d6e7f8  topic -> topic")
    else:
        past.line("pr-link", uuid="", prUrl="https://github.com/Acme/Shop/pull/7")
    memory.call("import_transcript", file=str(past.file), session=past.session, cwd=str(past.cwd))
    assert "whole cents" in briefing(checkout(tmp_path / "store", "git@github.com:Acme/Shop.git"), memory)
    assert names(memory) == ["shop"]


def old_page(remote, decision):
    return f"---\nid: {decision[-9:-1]}\nrepositories:\n  - {remote}\n---\n## Standing decisions\n- {decision}\n"


def test_a_page_that_an_earlier_release_stored_with_capitals_is_found(start, tmp_path, vault_paths):
    memory = start({"projects/Shop/Shop.md": old_page("github.com/Acme/Shop", "We store in Postgres.")})
    catch_up(memory)
    cwd = checkout(tmp_path / "store", "https://github.com/Acme/Shop")
    assert "Postgres" in briefing_without_service(cwd, vault_paths) and "Postgres" in briefing(cwd, memory)
    assert read(memory, "projects/Shop/Shop.md").casefold().count("github.com") == 1


def test_the_two_pages_that_an_earlier_release_made_for_one_remote_become_one(start, tmp_path):
    memory = start(
        {
            "projects/Shop/Shop.md": old_page("github.com/Acme/Shop", "We store in Postgres."),
            "projects/shop-3fa9/shop-3fa9.md": old_page("github.com/acme/shop", "We queue in RabbitMQ."),
        }
    )
    told = briefing(checkout(tmp_path / "shop", "https://github.com/Acme/Shop"), memory)
    assert "Postgres" in told and "RabbitMQ" in told and names(memory) == ["shop"]


@pytest.mark.parametrize("then", ["nothing", "published", "old name reused"])
def test_a_repository_without_a_remote_keeps_its_project_when_it_is_renamed(start, tmp_path, then):
    memory, old = start(), checkout(tmp_path / "draft")
    decide(old, memory, "We store in Postgres.")
    new = old.rename(old.with_name("billing"))
    if then == "published":
        git(new, "remote", "add", "origin", "git@h.invalid:me/billing.git")
    elif then == "old name reused":
        decide(checkout(old), memory, "We draw with SVG.")
        assert "Postgres" not in briefing(old, memory)
        assert memory.app.memory.projects.find_name_at(str(old)).startswith("draft-")
    assert "Postgres" in briefing(new, memory) and "SVG" not in briefing(new, memory)
    assert project_of(decide(new, memory, "We round half up.")) == "draft"


@pytest.mark.parametrize("command", [("commit", "--amend"), ("checkout", "--orphan", "pages")])
def test_another_first_commit_in_the_same_repository_is_the_same_project(start, tmp_path, command):
    memory, cwd = start(), checkout(tmp_path / "draft")
    decide(cwd, memory, "We store in Postgres.")
    if command[0] == "checkout":
        git(cwd, *command)
    git(cwd, *(command if command[0] == "commit" else ["commit"]), "--allow-empty", "-m", "Start again")
    assert "Postgres" in briefing(cwd, memory)


def test_repositories_that_only_share_a_starters_history_are_apart(start, tmp_path):
    memory, starter = start(), checkout(tmp_path / "starter")
    one, two = (clone(starter, tmp_path / name) for name in ("one", "two"))
    for each in (one, two):
        git(each, "remote", "remove", "origin")
        decide(each, memory, f"We call it {each.name}.")
    assert names(memory) == ["one", "two"]
    two = two.rename(tmp_path / "second")
    assert "call it two" in briefing(two, memory) and "call it one" not in briefing(two, memory)
    shutil.rmtree(one)
    assert "call it" not in briefing(clone(starter, tmp_path / "three", "git@h.invalid:me/three"), memory)


@pytest.mark.parametrize("starter_remote", ["", "git@h.invalid:acme/starter.git"])
@pytest.mark.parametrize("is_one_by_one", [False, True])
def test_two_clones_of_a_starter_part_when_each_has_its_own_remote(start, tmp_path, starter_remote, is_one_by_one):
    memory, starter = start(), checkout(tmp_path / "starter")
    shop, blog = (clone(starter, tmp_path / name, starter_remote) for name in ("shop", "blog"))
    decide(shop, memory, "We store in Postgres.")
    first = working(blog, memory)
    keep(first, "decision", "We write in Markdown.", replaces=[keep(first, "decision", "We write in Textile.")])
    keep(first, "lesson", "The feed breaks on emoji.")
    first.end()
    for each in (shop, blog):
        git(each, "remote", "set-url", "origin", f"git@h.invalid:me/{each.name}.git")
        if is_one_by_one:
            briefing(each, memory)
    decide(shop, memory, "We round half up.")
    decide(blog, memory, "We publish on Fridays.")
    assert names(memory) == ["blog", "starter"] and project_of(first) == "blog"
    assert texts(memory, project="starter") == ["We round half up.", "We store in Postgres."]
    assert texts(memory, project="blog", ended=True) == ["We write in Textile."]
    told = briefing(blog, memory)
    assert all(word in told for word in ("Markdown", "emoji", "Fridays")) and "Postgres" not in told
    assert "projects/starter" not in first.note() + read(memory, "projects/blog/history.md")


def test_two_clones_stay_one_project_when_their_repository_moves(start, tmp_path, api):
    memory = start()
    other = clone(api, tmp_path / "review", git(api, "remote", "get-url", "origin"))
    for each in (api, other):
        decide(each, memory, f"We work in {each.name}.")
    for each in (api, other):
        git(each, "remote", "set-url", "origin", "git@h.invalid:new/billing.git")
        assert all(name in briefing(cwd, memory) for name in ("in api", "in review") for cwd in (api, other))
    assert names(memory) == ["api"]


@pytest.mark.parametrize(
    ("tree", "is_removed"),
    [
        (".claude/worktrees/fix", False),
        (".claude/worktrees/fix", True),
        (".claude/worktrees/feat/fix", False),
        (".worktrees/fix", True),
        ("../api-fix", False),
    ],
)
def test_a_file_that_is_edited_in_a_worktree_has_its_path_in_the_repository(start, api, tree, is_removed):
    memory = start()
    talk = working(api, memory)
    git(api, "worktree", "add", "-b", "fix", tree)
    talk.cwd = (api / tree).resolve()
    write(talk.cwd, {"src/queue.py": "retry"})
    talk.edit("src/queue.py")
    talk.bash('git commit -am "Retry three times" -m "The broker drops the first call."')
    id_ = keep(talk, "decision", "A job is tried three times.")
    if is_removed:
        git(api, "worktree", "remove", "--force", tree)
    note = talk.end()
    assert "- `src/queue.py`" in note and "fix/src" not in note and (is_removed or "src/queue.py@" in note)
    assert list(standing(memory)[id_]["files"]) == ["src/queue.py"] and names(memory) == ["api"]
    write(api, {"src/queue.py": "retry"})
    told = Talk(api, memory).context("PreToolUse", tool_name="Read", tool_input={"file_path": f"{api}/src/queue.py"})
    assert "broker drops" in told and "changed since" not in told


def test_a_checkout_that_is_entered_by_a_link_has_the_same_paths(start, api, tmp_path):
    (tmp_path / "link").symlink_to(api)
    talk = working(tmp_path / "link", start())
    talk.edit("src/queue.py")
    talk.bash('git commit -am "Retry three times"')
    assert "| src/queue.py %%" in talk.end()


def test_a_session_above_the_repositories_belongs_to_the_one_that_it_changes(start, api, web, home):
    memory = start()
    write(api, {"src/queue.py": "retry"})
    talk = working(api.parent, memory)
    keep(talk, "decision", "We store in Postgres.")
    talk.tool("Read", {"file_path": str(web / "index.html")})
    talk.edit(home / ".claude/plans/queue.md")
    talk.edit("api/src/queue.py")
    id_ = keep(talk, "decision", "A job is tried three times.", files=["api/src/queue.py"])
    assert "- `src/queue.py`" in talk.end() and project_of(talk) == "api"
    assert list(standing(memory)[id_]["files"]) == ["src/queue.py"]
    told = briefing(api, memory)
    assert all(words in told for words in ("Postgres", "three times", "rounds wrongly"))
    assert "Postgres" not in briefing(web, memory) + briefing(api.parent, memory)


def test_a_session_that_changes_two_repositories_records_for_each(start, api, web):
    memory = start()
    talk = working(api.parent, memory)
    for each in (api, web):
        talk.user(f"Now mend {each.name}.")
        talk.edit(f"{each.name}/main.py")
        keep(talk, "decision", f"The {each.name} speaks JSON.")
    assert "- `api/main.py`" in talk.end() and project_of(talk) == "code"
    assert [texts(memory, project=name) for name in ("api", "web")] == [
        ["The api speaks JSON."],
        ["The web speaks JSON."],
    ]


def test_a_plain_folder_keeps_a_session_that_changes_its_own_files_too(start, api):
    talk = working(api.parent, start())
    for file in ("api/main.py", "notes/plan.md"):
        talk.edit(file)
    talk.end()
    assert project_of(talk) == "code"


def test_nothing_is_recorded_for_a_paused_project_from_above_it(start, api):
    memory = start()
    memory.call("pause", project=str(api))
    talk = working(api.parent, memory)
    talk.edit("api/main.py")
    with pytest.raises(InputError, match="paused"):
        keep(talk, "decision", "We store in Postgres.")


def test_a_submodule_hears_of_its_superprojects_and_keeps_its_own_project(start, api, tmp_path, vault_paths):
    memory = start({"mistakes/pnpm.md": RULE})
    library = add_submodule(api, checkout(tmp_path / "lib"), "vendor/my lib")
    inner = add_submodule(library, checkout(tmp_path / "core"), "core")
    decide(api, memory, "Invoices are stored in Postgres.")
    assert project_of(decide(library, memory, "We support Python 3.9.")) == "lib"
    for told in (briefing(library, memory), briefing(inner, memory), briefing_without_service(inner, vault_paths)):
        assert "Standing decisions (superproject api):\n- Invoices are" in told and "Python 3.9" in told
    talk = Talk(library, memory)
    assert talk.hook("PreToolUse", tool_name="Bash", tool_input={"command": "npm install"})["permissionDecision"]
    question = {"event": "prompt", "project": "lib", "cwd": str(library), "prompt": "Are invoices stored in Postgres?"}
    assert "Postgres" in memory.call("hook_event", session="s", **question).data["text"]
    assert "Python 3.9" not in briefing(api, memory)
    assert "Postgres" not in briefing(checkout(api / "scratch/other"), memory)


@pytest.mark.parametrize("way", ["excluded", "paused"])
def test_a_submodule_is_excluded_and_paused_with_its_superproject(start, api, tmp_path, way):
    memory = start(exclude_projects="api" if way == "excluded" else "")
    library = add_submodule(api, checkout(tmp_path / "lib"), "lib")
    if way == "paused":
        memory.call("pause", project=str(api))
    with pytest.raises(InputError, match=way):
        keep(working(library, memory), "decision", "We store in Postgres.")


@pytest.mark.parametrize("alias", ["work:acme/shop.git", "ssh://git@work/acme/shop", "short:shop"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_remote_under_an_alias_is_the_same_project(start, tmp_path, home, alias, order):
    if "work" in alias and not shutil.which("ssh"):
        pytest.skip("ssh is not installed")
    write(home, {".ssh/config": "Host work\n  HostName h.invalid\n"})
    write(home, {".gitconfig": '[url "https://h.invalid/acme/"]\n  insteadOf = short:\n'})
    memory, (first, second) = start(), ["git@h.invalid:acme/shop.git", alias][::order]
    decide(checkout(tmp_path / "a", first), memory, "We store in Postgres.")
    assert "Postgres" in briefing(checkout(tmp_path / "b", second), memory)
    assert "Postgres" not in briefing(checkout(tmp_path / "c", "other:acme/shop"), memory)


def test_a_clone_from_a_mirror_is_the_same_project_and_a_fork_is_not(start, tmp_path, api):
    memory = start()
    decide(api, memory, "We store in Postgres.")
    assert "Postgres" in briefing(clone(api, tmp_path / "a", "https://mirror.invalid/scm/acme/api.git"), memory)
    assert "Postgres" not in briefing(clone(api, tmp_path / "b", "git@git.example.invalid:me/api.git"), memory)


def test_one_relative_remote_in_two_places_is_two_projects(start, tmp_path):
    memory = start()
    decide(checkout(tmp_path / "a/work", "../origin.git"), memory, "We store in Postgres.")
    assert "Postgres" not in briefing(checkout(tmp_path / "b/work", "../origin.git"), memory)


@pytest.mark.parametrize("state", ["no commit", "first commit later", "on an orphan branch"])
def test_a_renamed_repository_keeps_its_project_whatever_its_first_commit(start, tmp_path, state):
    memory, old = start(), tmp_path / "draft"
    git(tmp_path, "init", old)
    if state == "on an orphan branch":
        git(old, "commit", "--allow-empty", "-m", "One")
    decide(old, memory, "We store in Postgres.")
    if state != "no commit":
        git(old, "checkout", "--orphan", "pages")
        git(old, "commit", "--allow-empty", "-m", "Two")
    new = old.rename(tmp_path / "billing")
    git(tmp_path, "init", "other")
    assert "Postgres" not in briefing(tmp_path / "other", memory) and "Postgres" in briefing(new, memory)
