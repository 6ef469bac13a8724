"""Listing, renaming and merging projects."""

from vault_sync.app.application import Application
from vault_sync.app.dispatch import handles
from vault_sync.memory.projects.identity import Project
from vault_sync.memory.projects.page import Section
from vault_sync.memory.sessions.callers import Caller
from vault_sync.operations.projects import ListProjects, MergeProjects, ProjectEntry, ProjectList, RenameProject


@handles(ListProjects)
def list_projects(app: Application, request: ListProjects, caller: Caller) -> ProjectList:
    app.indexing.require_current()
    app.refresh_snapshot()
    entries = [_entry(app, project) for project in app.memory.projects.all()]
    return ProjectList(tuple(sorted(entries, key=lambda entry: entry.last_session, reverse=True)))


@handles(RenameProject)
def rename_project(app: Application, request: RenameProject, caller: Caller) -> ProjectEntry:
    app.indexing.require_current()
    project = app.memory.projects.rename(request.project, request.to)
    app.refresh_snapshot()
    return _entry(app, project)


@handles(MergeProjects)
def merge_projects(app: Application, request: MergeProjects, caller: Caller) -> ProjectEntry:
    app.indexing.require_current()
    project = app.memory.projects.merge(request.project, request.into)
    app.refresh_snapshot()
    return _entry(app, project)


def _entry(app: Application, project: Project) -> ProjectEntry:
    state = app.memory.pages.state_of(project.name)
    shown = [line.section for line in state.overview.page_lines() if line.key not in state.edits.ticked]
    return ProjectEntry(
        project.name,
        project.path,
        project.repositories,
        sum(len(app.memory.sessions.latest_first(name)) for name in (project.name, *project.former_names)),
        state.sessions[0].date if state.sessions else "",
        shown.count(Section.DECISIONS),
        shown.count(Section.THREADS),
        shown.count(Section.PITFALLS),
    )
