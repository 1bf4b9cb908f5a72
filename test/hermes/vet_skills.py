"""Installs each skill of a folder alone, as from a tap, with Hermes's own code, and runs its cron scanner on it.

Only GitHub is replaced: its files come from the folder. Prints the name of each skill that passed.
"""

# Hermes is installed only where this runs.
# mypy: disable-error-code="import-not-found"

import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from hermes_cli.skills_hub import do_install
from hermes_constants import get_hermes_home
from tools import skills_hub
from tools.cronjob_tools import _scan_cron_prompt
from tools.skill_manager_tool import _validate_frontmatter

REPOSITORY = Path(sys.argv[1]).parent
FOLDER = Path(sys.argv[1]).name


class LocalTap(skills_hub.GitHubSource):  # type: ignore[misc]
    def _github_get(self, url: str, **_: object) -> SimpleNamespace:
        path = REPOSITORY / url.partition("/contents/")[2]
        if "/contents/" not in url or not path.exists():
            return SimpleNamespace(status_code=404)
        if path.is_file():
            return SimpleNamespace(status_code=200, content=path.read_bytes())
        entries = [
            {"name": each.name, "type": "dir" if each.is_dir() else "file"}
            for each in path.iterdir()
        ]
        return SimpleNamespace(status_code=200, json=lambda: entries)

    def _get_repo_tree(self, repo: str) -> None:
        return None


def contents(folder: Path) -> dict[Path, bytes]:
    files = (
        each
        for each in folder.rglob("*")
        if each.is_file() and not each.name.startswith(".")
    )
    return {each.relative_to(folder): each.read_bytes() for each in files}


def main() -> None:
    tap = LocalTap(skills_hub.GitHubAuth())
    for skill in tap._list_skills_in_repo("owner/repository", FOLDER):
        source = REPOSITORY / FOLDER / skill.name
        with patch.object(skills_hub, "create_source_router", return_value=[tap]):
            do_install(skill.identifier, skip_confirm=True)
        if contents(get_hermes_home() / "skills" / skill.name) != contents(source):
            sys.exit(f"{skill.name} was blocked, or installed only in part")
        text = (source / "SKILL.md").read_text()
        if problem := _validate_frontmatter(text) or _scan_cron_prompt(text):
            sys.exit(f"{skill.name}: {problem}")
        print("passed", skill.name)


main()
