"""A workspace as one person sees it: all stored state, and who is acting on it."""

from pathlib import Path

from coherence.records.actors import OWNER, Actor
from coherence.store import names
from coherence.store.database import database_url, open_database
from coherence.store.datasets import Datasets
from coherence.store.folders import cache_folder, made_folder
from coherence.store.invitations import Invitations
from coherence.store.jobs import Jobs, Results
from coherence.store.notes import Notes
from coherence.store.removals import Removals
from coherence.store.rounds import Rounds
from coherence.store.sets import Sets
from coherence.store.systems import Systems
from coherence.store.versions import Versions


class Workspace:
    """All stored state, as one person may use it.

    It is cheap to make: workspaces on the same database share their connections.

    Args:
        folder: The workspace's folder. By default it is COHERENCE_WORKSPACE, or the user's own.
        url: The database. By default it is COHERENCE_DATABASE_URL, or a file in the folder.
        actor: The person who is acting.
    """

    def __init__(
        self, folder: str | Path | None = None, *, url: str | None = None, actor: Actor = OWNER
    ) -> None:
        self.folder = made_folder(folder)
        self.database = open_database(database_url(self.folder, url), self.folder)
        if actor.role == "viewer":
            self.database = self.database.read_only()
        self.actor = actor
        self.datasets = Datasets(self.database)
        self.jobs = Jobs(self.database)
        self.results = Results(self.database)
        self.notes = Notes(self.database)
        self.sets = Sets(self.database)
        self.rounds = Rounds(self.database)
        self.invitations = Invitations(self.database)
        self.removals = Removals(self.database, self.folder)
        self.versions = Versions(self.database, self.removals)
        self.systems = Systems(self.folder / "systems")

    def acting_as(self, actor: Actor) -> "Workspace":
        """Return the same workspace, as another person may use it."""
        return Workspace(self.folder, url=self.database.url, actor=actor)

    def cache(self, purpose: str) -> Path:
        """Return the folder of one of the workspace's caches, such as 'embeddings'."""
        return cache_folder(purpose, self.folder)

    def check_name(self, name: str) -> None:
        """Refuse a name that a new dataset, set or round could not have."""
        with self.database.read() as connection:
            names.check_free(connection, name)

    def free_name(self, wish: str) -> str:
        """Return a valid, free name that resembles `wish`."""
        with self.database.read() as connection:
            return names.suggest(connection, wish)
