"""The ledger on PostgreSQL, which any number of processes and machines share."""

import re
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

from sqlalchemy import URL, Column, Connection, create_engine, delete, inspect, make_url, text
from sqlalchemy.exc import ArgumentError

from memvec.errors import InvalidInput, StoreError, how_to_install
from memvec.forks import ProcessLock
from memvec.ledger import migrations, moving, timeouts
from memvec.ledger.database import Database
from memvec.ledger.partitions import digest
from memvec.ledger.postgres_arrays import bind_lists_as_arrays
from memvec.ledger.schema import metadata
from memvec.records.batches import batches

DEFAULT_SCHEMA = "memvec"

_SCHEMA_NAME = re.compile(r"(?!pg_)[a-z_][a-z0-9_]{0,62}")
_CONNECTION_DEFAULTS = {
    "application_name": "memvec",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    # A server that has vanished is noticed within a minute.
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
}
_REMEDIES = {
    "08": "check that the server is running and reachable",
    "25": "it is a standby; connect to the primary",
    "42": "check that the role owns the database, and that the schema holds a memvec store",
    "53": "the server is short of disk, memory or connections",
    "55": "another process has been writing for too long; let it finish",
}
_LOCK = text("SELECT pg_advisory_xact_lock(:key)")
_TRY_LOCK = text("SELECT pg_try_advisory_xact_lock(:key)")
_SHARE_THEN_LOCK = text("SELECT pg_advisory_xact_lock_shared(:store), pg_advisory_xact_lock(:key)")
_LOCK_UNTIL_MODEL_IS_CHOSEN = text(
    "SELECT pg_advisory_xact_lock(:key) WHERE NOT EXISTS (SELECT FROM settings WHERE name='model')"
)
# A write that returned must outlive a crash, whatever the server's own default is.
_TIME_AND_DURABILITY = """
    SELECT clock_timestamp(), CASE current_setting('synchronous_commit')
        WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END
"""
_NEW_IDS = text("SELECT array_agg(nextval('ids')) FROM generate_series(1, :count)")
# ANALYZE would copy sampled values into pg_statistic, where no erasure reaches them.
_NEVER_SAMPLED = {
    "contents": ["details", "text"],
    "chunks": ["digest", "terms", "vector", "sentences"],
    "versions": ["author", "writer", "readers"],
    "partitions": ["audience"],
    "audit": ["actor"],
    "tokens": ["user", "label"],
}


def _parse(url: str) -> tuple[URL, str]:
    """The address to connect to, and the schema that holds the store."""
    try:
        address = make_url(url).set(drivername="postgresql+psycopg")
    except (ArgumentError, ValueError):
        address = None
    # With a bare @ in the password, its tail would be taken for the host and shown in errors.
    if address is None or "@" in f"{address.host}{address.database}":
        raise InvalidInput(
            "path: write it as postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
            "with the password percent-encoded"
        )
    schema = address.query.get("schema", DEFAULT_SCHEMA)
    if not isinstance(schema, str) or not _SCHEMA_NAME.fullmatch(schema):
        raise InvalidInput("schema: use lower-case letters, digits and _, as in ?schema=memvec")
    address = address.difference_update_query(["schema"])
    return address.set(query={**_CONNECTION_DEFAULTS, **address.query}), schema


class PostgresDatabase(Database):
    def __init__(self, url: str, *, read_only: bool = False) -> None:
        address, self._schema = _parse(url)
        try:
            # Transactions are begun by hand, and nothing is prepared or set for longer than one.
            engine = create_engine(
                address,
                isolation_level="AUTOCOMMIT",
                connect_args={"prepare_threshold": None},
                pool_size=16,
                max_overflow=-1,
                pool_pre_ping=True,
                pool_use_lifo=True,
                use_native_hstore=False,
            )
        except ImportError:
            raise StoreError(f"PostgreSQL needs a driver; {how_to_install('postgres')}") from None
        except ArgumentError:
            raise InvalidInput("path: the URL's hosts and ports do not match up") from None
        bind_lists_as_arrays(engine)
        super().__init__(engine, read_only=read_only)
        schema = {} if self._schema == DEFAULT_SCHEMA else {"schema": self._schema}
        bare = URL.create("postgresql", address.username, None, address.host, address.port)
        self.location = str(bare.set(database=address.database, query=schema))
        """The URL without its password or options."""
        self._last_reading = datetime.min.replace(tzinfo=UTC), time.monotonic()
        self._clock_lock = ProcessLock()

    @classmethod
    def open(cls, url: str, *, read_only: bool = False) -> "PostgresDatabase":
        """Open the store in a database, migrating it, or creating its schema unless `read_only`."""
        database = cls(url, read_only=read_only)
        try:
            database._upgrade()
        except BaseException:
            database.close()
            raise
        return database

    def _upgrade(self) -> None:
        with self.read() as connection:
            applied = migrations.format_of(connection)
        if applied == 0 and self.read_only:
            raise StoreError(f"there is no store in {self.location}; check the URL")
        if applied < len(migrations.STEPS):
            with self.upgrading() as connection:
                if migrations.format_of(connection) == 0:
                    self._create(connection)
                migrations.migrate(self, connection)

    def _create(self, connection: Connection) -> None:
        if connection.scalar(text("SHOW server_encoding")) not in ("UTF8", "SQL_ASCII"):
            raise StoreError(f"{self.location} cannot hold every name; create it with UTF8")
        catalog = inspect(connection)
        if self._schema not in catalog.get_schema_names():
            connection.exec_driver_sql(f'CREATE SCHEMA "{self._schema}"')
        elif not metadata.tables.keys().isdisjoint(catalog.get_table_names(self._schema)):
            raise StoreError(f"{self.location} holds other tables; name a new ?schema=")
        connection.exec_driver_sql("CREATE SEQUENCE ids")
        migrations.migrate(self, connection)
        # A chunk's vector stays in its row, where one page read finds it.
        connection.exec_driver_sql("ALTER TABLE chunks SET (toast_tuple_target = 8160)")
        for table, columns in _NEVER_SAMPLED.items():
            changes = ", ".join(f'ALTER "{column}" SET STATISTICS 0' for column in columns)
            connection.exec_driver_sql(f"ALTER TABLE {table} {changes}")

    def clock(self) -> datetime:
        """The database's time, so that no machine takes another's fresh write for a future one."""
        reading, taken = self._last_reading
        return reading + timedelta(seconds=time.monotonic() - taken)

    def _read_clock(self, connection: Connection, statement: str) -> None:
        reading = connection.exec_driver_sql(statement).scalar_one().astimezone(UTC)
        with self._clock_lock:
            if reading > self._last_reading[0]:
                self._last_reading = reading, time.monotonic()

    def _begin(self, connection: Connection, isolation: str) -> None:
        connection.exec_driver_sql(
            f'BEGIN ISOLATION LEVEL {isolation}; SET LOCAL search_path = "{self._schema}";'
            f"SET LOCAL jit = off; SET LOCAL lock_timeout = {int(timeouts.seconds() * 1000)}"
        )

    def _begin_read(self, connection: Connection) -> None:
        self._begin(connection, "REPEATABLE READ READ ONLY")
        self._read_clock(connection, "SELECT clock_timestamp()")

    def _begin_write(self, connection: Connection, org: str | None) -> None:
        # READ COMMITTED, so that what was written while this waited for the lock is seen.
        self._begin(connection, "READ COMMITTED")
        if org is None:
            connection.execute(_LOCK, {"key": self._key()})
        else:
            keys = {"store": self._key(), "key": self._key("org", org)}
            connection.execute(_SHARE_THEN_LOCK, keys)
            # The first write records the model, which is the one thing that orgs share.
            connection.execute(_LOCK_UNTIL_MODEL_IS_CHOSEN, {"key": self._key("model")})
        self._read_clock(connection, _TIME_AND_DURABILITY)

    @contextmanager
    def elected(self, task: str) -> Iterator[bool]:
        """Whether this process is now the only one doing a task. A crash frees the task."""
        with self._connect() as connection:
            self._begin(connection, "READ COMMITTED")
            yield bool(connection.scalar(_TRY_LOCK, {"key": self._key("task", task)}))

    def _key(self, *name: str) -> int:
        return int(digest("memvec", self._schema, *name)[:15], 16)

    def _explain(self, error: BaseException | None) -> str:
        # Only the first line: the rest may quote a row.
        cause = " ".join(str(error).partition("\n")[0].split())
        state = getattr(error, "sqlstate", None) or ""
        remedy = _REMEDIES.get(state[:2], "check the URL, and that the server is running")
        return f"cannot use {self.location} ({cause}): {remedy}"

    def new_ids(self, connection: Connection, count: int) -> Iterator[int]:
        return iter(sorted(connection.scalar(_NEW_IDS, {"count": count}) or ()))

    def erase(self, connection: Connection, column: Column[int], values: Sequence[int]) -> None:
        for batch in batches(values):
            connection.execute(delete(column.table).where(column.in_(batch)))

    def request_rewrite(self, connection: Connection) -> None:
        """Dead rows are the operator's to clear: VACUUM FULL would lock every replica out."""

    def scrub(self) -> None:
        """There is nothing that a client can do about a server's log and free space."""

    def analyze(self) -> None:
        """Give the planner statistics now, as it needs after a bulk load."""
        with self.write() as connection:
            connection.exec_driver_sql(f"ANALYZE {', '.join(metadata.tables)}")

    def backup(self, folder: Path) -> None:
        moving.copy_to_folder(self, folder)
