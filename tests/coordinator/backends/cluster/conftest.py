import pytest

from support.cluster_runs import line, local_subsets, write_table


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    """The arguments that name the small job."""
    return write_table(tmp_path_factory.mktemp("table") / "table.csv")


@pytest.fixture(scope="session")
def expected(table, tmp_path_factory):
    """Its subsets.csv with the learner `Line`, from one local thread."""
    return local_subsets(tmp_path_factory.mktemp("local") / "out", *table, *line())
