"""How each of a caller's partitions is searched."""

from sqlalchemy import Connection, func, select

from memvec.index.chroma.search import IndexManager
from memvec.index.loading import standing_chunks
from memvec.ledger import partitions
from memvec.ledger.partitions import Partition
from memvec.records.access import Identity
from memvec.records.results import IndexHealth


def size_of(connection: Connection, partition: Partition) -> int:
    chunks = standing_chunks(partition.id).subquery()
    return connection.execute(select(func.count()).select_from(chunks)).scalar_one()


def index_health(
    connection: Connection, identity: Identity, index_manager: IndexManager, threshold: int
) -> list[IndexHealth]:
    return [
        IndexHealth(
            scope=partition.audience.home,
            restricted=partition.audience.grants != {partition.audience.home},
            chunks=size,
            search="chroma" if size >= threshold else "exact",
            indexed=index_manager.indexed(partition),
        )
        for partition in partitions.in_view(partitions.granted(connection, identity), identity)
        if (size := size_of(connection, partition))
    ]
