"""What a query did when it ran."""

from dataclasses import dataclass

OFF = "SET LOCAL snowflake.rewrite_time_queries = off"


@dataclass
class Run:
    nodes: list

    @property
    def scans(self):
        return [node for node in self.nodes if "Relation Name" in node and node["Actual Loops"]]

    @property
    def tables(self):
        return {scan["Relation Name"] for scan in self.scans}

    @property
    def indexes(self):
        return {node["Index Name"] for node in self.nodes if "Index Name" in node}

    def rows_read(self, prefix):
        """From the tables whose names begin so, whether or not a filter then removed them."""
        return sum(
            (scan["Actual Rows"] + scan.get("Rows Removed by Filter", 0)) * scan["Actual Loops"]
            for scan in self.scans
            if scan["Relation Name"].startswith(prefix)
        )

    def has(self, node_type):
        return any(node["Node Type"] == node_type for node in self.nodes)


def explain(connection, query):
    def flatten(node):
        return [node, *(each for child in node.get("Plans", []) for each in flatten(child))]

    [([result],)] = connection.execute(f"EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) {query}")
    return Run(flatten(result["Plan"]))


def as_written(connection, query):
    """The query's rows with the rewriting switched off."""
    with connection.transaction(force_rollback=True):
        connection.execute(OFF)
        return connection.execute(query).fetchall()


def checked(connection, query):
    """Its run, once it is seen to give the same rows, and some, with the rewriting as without."""
    rows = connection.execute(query).fetchall()
    wanted = as_written(connection, query)
    if "ORDER BY" not in query:
        rows, wanted = (sorted(each, key=repr) for each in (rows, wanted))
    assert rows == wanted and rows, query
    return explain(connection, query)
