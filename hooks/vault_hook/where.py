"""Finds the project that a working directory belongs to, from git's files and without running git."""

import os
import re

from vault_hook import Json


class Checkout:
    """A checkout or a plain folder. A worktree has its own `root`, and the `folder` of its main checkout."""

    def __init__(self, root: str, main: str, remote: str = "", is_repository: bool = False) -> None:
        self.root, self.main, self.remote, self.is_repository = root, main, remote, is_repository
        self.folder = make_portable(main)
        self.within = ""  # the path below `root` of the folder that was located, with a slash in front
        self.name = (remote or self.folder).rstrip("/").rpartition("/")[2].removesuffix(".git").strip("~") or "home"


def locate_checkout(cwd: str) -> Checkout:
    """Return the checkout that a folder lies in, or the folder itself if it lies in none."""
    start = os.path.realpath(cwd) if os.path.isdir(cwd) else cwd.replace("\\", "/").rstrip("/") or "/"
    folder, home = start, os.path.realpath(os.path.expanduser("~"))
    # A repository of dotfiles in the home folder is not the project of all that lies below it.
    while os.path.isabs(folder) and (folder != home or folder == start):
        if os.path.exists(os.path.join(folder, ".git")):
            checkout = _read_checkout(folder)
            checkout.within = start[len(folder) :].replace("\\", "/")
            return checkout
        parent = os.path.dirname(folder)
        if parent == folder:
            break
        folder = parent
    return Checkout(start, start.partition("/.claude/worktrees/")[0])


def read_branch(root: str) -> str:
    """Return the branch that is checked out at `root`, or "" if there is none."""
    head = _read_text(os.path.join(_find_git_folder(root), "HEAD")).strip()
    return head.removeprefix("ref: refs/heads/") if head.startswith("ref: ") else ""


def list_superprojects(checkout: Checkout) -> list[Checkout]:
    """Return the checkouts of which this one is a submodule, the nearest first."""
    if not checkout.is_repository or (outer := locate_checkout(os.path.dirname(checkout.root))).root == checkout.root:
        return []
    path = checkout.root[len(outer.root) + 1 :].replace("\\", "/")
    settings = (line.partition("=") for line in _read_text(os.path.join(outer.root, ".gitmodules")).splitlines())
    is_listed = any(key.strip() == "path" and value.strip(' \t"') == path for key, _, value in settings)
    return [outer, *list_superprojects(outer)] if is_listed else []


def normalize_remote_url(url: str) -> str:
    """Return a remote as `host/path` in lower case: the same by ssh and by https, and without any password."""
    url = url.strip().strip('"').replace("\\", "/")
    if match := re.fullmatch(
        r"(?!file:)[\w+]+://(?:.*@)?([^/:]+)(?::\d*)?/(.*)|(?:[^/]*@)?([^/:]{2,}):(?!//)(.*)|(\w[^/:]*\.\w+)/(.*)", url
    ):
        host, path = (part.lower() for part in match.groups() if part is not None)
        url = f"{host.removeprefix('ssh.').removeprefix('www.')}/{path.strip('/')}"
        url = url.replace("dev.azure.com/v3/", "dev.azure.com/").replace("/_git/", "/")  # Azure's two forms differ.
    return url.removeprefix("file://").rstrip("/").removesuffix(".git").rstrip("/")


def find_project_name(checkout: Checkout, known: Json) -> str:
    """Return the name of the checkout's project. `known` maps each entry of a page's `repositories` to that name.

    A checkout with no page yet goes by its own name, or by "" if another project has that name.
    """
    own = checkout.name.casefold()
    return str(known.get(checkout.remote) or known.get(checkout.folder) or ("" if own in known.values() else own))


def name_superprojects(checkout: Checkout, known: Json) -> list[str]:
    """Return the projects that have the checkout as a submodule. Their records and rules hold in it too."""
    return [name for outer in list_superprojects(checkout) if (name := find_project_name(outer, known))]


def _find_git_folder(root: str) -> str:
    """Return a checkout's git folder. In a worktree or a submodule, `.git` is a file that names it."""
    entry = os.path.join(root, ".git")
    return os.path.join(root, _read_text(entry).removeprefix("gitdir:").strip()) if os.path.isfile(entry) else entry


def _read_checkout(root: str) -> Checkout:
    """Return the checkout at `root`, with its main checkout and its remote as git's files give them."""
    git_dir, main = _find_git_folder(root), root
    if common := _read_text(os.path.join(git_dir, "commondir")).strip():
        git_dir = os.path.realpath(os.path.join(git_dir, common))
        main = os.path.dirname(git_dir) if os.path.basename(git_dir).startswith(".") else git_dir
    urls, remote = {}, ""
    for line in map(str.strip, _read_text(os.path.join(git_dir, "config")).splitlines()):
        if line.startswith("["):
            remote = line.partition('[remote "')[2].partition('"')[0]
        elif remote and remote not in urls and line.partition("=")[0].strip().lower() == "url":
            urls[remote] = line.partition("=")[2]
    url = (urls.get("origin") or next(iter(urls.values()), "")).strip()
    if url.startswith(("./", "../")):
        url = os.path.normpath(os.path.join(main, url))
    return Checkout(root, main, url and normalize_remote_url(url), is_repository=True)


def make_portable(folder: str) -> str:
    """Return the folder with `/` between its parts and `~` for the home folder, as another machine would name it."""
    home = os.path.realpath(os.path.expanduser("~")).replace("\\", "/").rstrip("/")
    folder = folder.replace("\\", "/")
    return "~" + folder[len(home) :] if home and (folder + "/").startswith(home + "/") else folder


def _read_text(file: str) -> str:
    """Return up to 1 MB of a file's text, or "" if it cannot be read."""
    try:
        if not os.path.isfile(file):
            return ""
        with open(file, encoding="utf-8", errors="replace") as stream:
            return stream.read(1_000_000)
    except OSError:
        return ""
