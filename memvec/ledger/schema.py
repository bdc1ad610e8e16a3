"""The ledger's tables. A change here needs a step in `migrations`.

What users wrote is kept only in `contents` and `chunks`, as binary columns of append-only rows,
so that an erasure can overwrite it where it lies. The other tables hold names, times and hints:
32-bit hashes that narrow a look-up, after which the real values are compared.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    PrimaryKeyConstraint,
    Table,
    Text,
    false,
    text,
)

from memvec.records.times import NEVER

# SQLite makes a key the row's own id only if its type is spelled INTEGER.
Id = BigInteger().with_variant(Integer(), "sqlite")

metadata = MetaData()


def _partial_index(table: Table, name: str, columns: list[str], rows: ColumnElement[bool]) -> None:
    indexed = (table.c[column] for column in columns)
    Index(f"{table.name}_by_{name}", *indexed, sqlite_where=rows, postgresql_where=rows)


migrations = Table(
    "migrations",
    metadata,
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
)

settings = Table(
    "settings",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

partitions = Table(
    "partitions",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("org", Text, nullable=False),
    Column("audience", Text, nullable=False),
    # Rises with every change, so one comparison tells whether a cached copy is current.
    Column("counter", BigInteger, nullable=False),
    # Rises when a row leaves for good; a vector index of an older generation is discarded.
    Column("generation", BigInteger, nullable=False),
    # For a session: the ttl that its user chose, its last use, and when it lapses unless used.
    Column("ttl", BigInteger),
    Column("used_at", BigInteger),
    Column("expires_at", BigInteger, nullable=False, server_default=text(str(NEVER))),
    Column("project", Text, nullable=False, server_default=""),
    # PostgreSQL's B-trees refuse an entry as long as a name may be.
    Index("partitions_by_org", "org", postgresql_using="hash"),
)
_partial_index(partitions, "expiry", ["expires_at"], partitions.c.expires_at < NEVER)

grants = Table(
    "grants",
    metadata,
    # A digest of (org, principal, session): short however long the names are.
    Column("reader_key", Text, primary_key=True),
    Column("partition_id", BigInteger, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

changes = Table(
    "changes",
    metadata,
    Column("partition_id", BigInteger, primary_key=True),
    Column("counter", BigInteger, primary_key=True),
    Column("version_id", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

versions = Table(
    "versions",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("memory_id", Text, nullable=False),
    # The memory's audience today, and the one that this version was written for.
    Column("partition_id", BigInteger, nullable=False),
    Column("origin_id", BigInteger, nullable=False),
    # The partition's counter when the version came into it.
    Column("entered", BigInteger, nullable=False),
    Column("scope", Text, nullable=False),
    Column("readers", Text),
    Column("author", Text),
    Column("writer", Text),
    Column("at", BigInteger, nullable=False),
    Column("until", BigInteger, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
    Column("recorded_at", BigInteger, nullable=False),
    Column("withdrawn", Boolean, nullable=False),
    Column("marker", Text),
    Column("kind", Text),
    Column("layer", Text),
    Column("position", BigInteger),
    Column("text_hint", BigInteger),
    Column("key_hint", BigInteger),
    Column("source_hint", BigInteger),
    Column("thread_hint", BigInteger),
    Column("begun", Boolean, nullable=False, server_default=false()),
    Column("ended", Boolean, nullable=False, server_default=false()),
    Column("replaced_by", Text),
    Column("planned_at", BigInteger),
    Column("pinned", Boolean, nullable=False, server_default=false()),
    Index("versions_by_memory", "memory_id", "until", "at", "id"),
    Index("versions_by_time", "partition_id", "at", "id"),
    Index("versions_by_layer", "partition_id", "layer", "at", "id"),
    Index("versions_by_text", "partition_id", "text_hint"),
)

for _name, _columns, _rows in [
    # With the order of a list in them, these two are what a planner picks for one.
    ("key", ["partition_id", "key_hint", "at", "id"], versions.c.key_hint.is_not(None)),
    ("source", ["partition_id", "source_hint", "at", "id"], versions.c.source_hint.is_not(None)),
    ("live_key", ["partition_id", "key_hint", "ended"], versions.c.key_hint.is_not(None)),
    ("thread", ["partition_id", "thread_hint", "position"], versions.c.thread_hint.is_not(None)),
    ("expiry", ["expires_at"], versions.c.expires_at < NEVER),
    ("successor", ["replaced_by"], versions.c.replaced_by.is_not(None)),
]:
    _partial_index(versions, _name, _columns, _rows)

contents = Table(
    "contents",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False, comment="the version's id"),
    Column("details", LargeBinary, nullable=False),
    Column("text", LargeBinary, nullable=False),
)

chunks = Table(
    "chunks",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("version_id", BigInteger, nullable=False, index=True),
    Column("start", Integer, nullable=False),
    Column("stop", Integer, nullable=False),
    Column("digest", LargeBinary, nullable=False),
    Column("terms", LargeBinary, nullable=False),
    Column("vector", LargeBinary, nullable=False),
    # An earlier version's chunk that holds the terms and the vectors, which are then empty here.
    Column("shared_id", BigInteger),
    # The vectors of a remark's sentences, which only ranking reads.
    Column("sentences", LargeBinary),
)
_partial_index(chunks, "sharing", ["shared_id"], chunks.c.shared_id.is_not(None))

mentions = Table(
    "mentions",
    metadata,
    Column("version_id", BigInteger, primary_key=True),
    # True for a name that the version links to, False for one that it goes by.
    Column("outgoing", Boolean, primary_key=True),
    Column("hint", BigInteger, primary_key=True, index=True),
    sqlite_with_rowid=False,
)

compatible = Table(
    "compatible",
    metadata,
    Column("first_id", Text, primary_key=True),
    Column("second_id", Text, primary_key=True, index=True),
)

derivations = Table(
    "derivations",
    metadata,
    # A memory is erased with its source; in a session, also when the source changes.
    Column("memory_id", Text, primary_key=True),
    Column("source_id", Text, primary_key=True, index=True),
)

audit = Table(
    "audit",
    metadata,
    Column("id", Id, primary_key=True, autoincrement=False),
    Column("org", Text, nullable=False),
    Column("actor", Text),
    Column("action", Text, nullable=False),
    Column("at", BigInteger, nullable=False),
    Column("memory_id", Text, index=True),
    Column("partition_id", BigInteger),
    Column("origin_id", BigInteger),
    Index("audit_by_partition", "partition_id", "id"),
)

bookmarks = Table(
    "bookmarks",
    metadata,
    Column("owner", Text, nullable=False),
    Column("namespace", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("value", Text, nullable=False),
    PrimaryKeyConstraint("owner", "namespace", "name").ddl_if(dialect="sqlite"),
    Index("bookmarks_by_owner", "owner").ddl_if(dialect="postgresql"),
    Index("bookmarks_by_name", "name", postgresql_using="hash").ddl_if(dialect="postgresql"),
)

tokens = Table(
    "tokens",
    metadata,
    Column("id", Text, primary_key=True),
    # Of the secret, which is stored nowhere.
    Column("digest", Text, nullable=False, unique=True),
    Column("org", Text, nullable=False),
    Column("user", Text, nullable=False),
    Column("teams", Text, nullable=False),
    Column("admin", Boolean, nullable=False),
    Column("access", Text, nullable=False),
    Column("label", Text),
    Column("created_at", BigInteger, nullable=False),
    Column("expires_at", BigInteger, nullable=False),
    Column("read_teams", Text, nullable=False, server_default="[]"),
)
