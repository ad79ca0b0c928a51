"""Serves the requests of package compat with a Python driver. Usage: client.py DRIVER MODE"""

import asyncio
import glob
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

Parameters = tuple[str, float, int]
Rows = Iterable[Sequence[Any]]
FETCH_SIZE = 100


class Client(Protocol):
    def query(self, sql: str, parameters: Parameters) -> Rows: ...
    def execute(self, sql: str, parameters: Parameters) -> int: ...
    def batch(self, sql: str, parameters: list[Parameters]) -> None: ...


class StandardClient:
    """What the drivers that follow the DB-API share."""

    connection: Any

    def query_cursor(self) -> Any:
        return self.connection.cursor()

    def query(self, sql: str, parameters: Parameters) -> Rows:
        with self.query_cursor() as cursor:
            yield from cursor.execute(sql, parameters)
        self.connection.commit()

    def execute(self, sql: str, parameters: Parameters) -> int:
        count: int = self.connection.execute(sql, parameters).rowcount
        self.connection.commit()
        return count

    def batch(self, sql: str, parameters: list[Parameters]) -> None:
        self.connection.cursor().executemany(sql, parameters)
        self.connection.commit()


class Psycopg(StandardClient):
    def __init__(self, mode: str) -> None:
        import psycopg

        self.connection = psycopg.connect()
        self.mode = mode

    def query_cursor(self) -> Any:
        return self.connection.cursor("places" if self.mode == "cursor" else "", binary=self.mode == "binary")


class Odbc(StandardClient):
    def __init__(self, mode: str) -> None:
        import pyodbc

        # conda-forge's driver manager does not look where Debian keeps its drivers.
        [driver] = glob.glob("/usr/lib/*/odbc/psqlodbcw.so")
        settings = "Driver=" + driver + ";Server={PGHOST};Port={PGPORT};Database={PGDATABASE};UID={PGUSER};PWD={PGPASSWORD}"
        if "PGSSLMODE" in os.environ:
            settings += ";SSLmode={PGSSLMODE}"
        if mode == "cursor":
            settings += ";UseDeclareFetch=1"
        self.connection = pyodbc.connect(settings.format_map(os.environ))


class Asyncpg:
    def __init__(self, mode: str) -> None:
        import asyncpg

        self.run = asyncio.new_event_loop().run_until_complete
        self.connection = self.run(asyncpg.connect())
        self.fetch = self.fetch_by_cursor if mode == "cursor" else self.connection.fetch

    async def fetch_by_cursor(self, sql: str, *parameters: object) -> Rows:
        async with self.connection.transaction():
            return [row async for row in self.connection.cursor(sql, *parameters, prefetch=FETCH_SIZE)]

    def query(self, sql: str, parameters: Parameters) -> Rows:
        return self.run(self.fetch(sql, *parameters))

    def execute(self, sql: str, parameters: Parameters) -> int:
        return int(self.run(self.connection.execute(sql, *parameters)).removeprefix("UPDATE "))

    def batch(self, sql: str, parameters: list[Parameters]) -> None:
        self.run(self.connection.executemany(sql, parameters))


class Pandas:
    def __init__(self, mode: str) -> None:
        import pandas
        import sqlalchemy

        self.read_sql, self.text = pandas.read_sql, sqlalchemy.text
        self.engine = sqlalchemy.create_engine("postgresql+psycopg://")
        self.chunked = mode == "cursor"

    @staticmethod
    def by_name(parameters: Parameters) -> dict[str, object]:
        return {f"p{number}": value for number, value in enumerate(parameters, 1)}

    def query(self, sql: str, parameters: Parameters) -> Rows:
        with self.engine.connect().execution_options(stream_results=self.chunked) as connection:
            result = self.read_sql(
                self.text(sql), connection, params=self.by_name(parameters), chunksize=FETCH_SIZE if self.chunked else None
            )
            for frame in result if self.chunked else [result]:
                yield from frame.itertuples(index=False)

    def execute(self, sql: str, parameters: Parameters) -> int:
        with self.engine.begin() as connection:
            return connection.execute(self.text(sql), self.by_name(parameters)).rowcount

    def batch(self, sql: str, parameters: list[Parameters]) -> None:
        with self.engine.begin() as connection:
            connection.execute(self.text(sql), [self.by_name(each) for each in parameters])


def serve(client: Client) -> None:
    for line in sys.stdin:
        verb, sql, suffix, threshold, *ids = line.rstrip("\n").split("\t")
        parameters = [(suffix, float(threshold), int(place)) for place in ids]
        if verb == "query":
            for place, tags in client.query(sql, parameters[0]):
                # ODBC has no arrays, and gives their text.
                print(place, *([tags] if isinstance(client, Odbc) else tags), sep="\t")
        elif verb == "execute":
            print(client.execute(sql, parameters[0]))
        else:
            client.batch(sql, parameters)
        print(flush=True)


if __name__ == "__main__":
    drivers = {"psycopg": Psycopg, "odbc": Odbc, "asyncpg": Asyncpg, "pandas": Pandas}
    serve(drivers[sys.argv[1]](sys.argv[2]))
