"""The `newstune cluster` commands."""

from pathlib import Path

from cyclopts import App

from newstune.core.progress import log_notice

app = App(name="cluster", help="Download the results of a cluster.")


@app.command
def fetch(cluster: Path = Path("cluster.yaml"), /, *, out: Path = Path("fetched")) -> None:
    """Copy the search directories and the MLflow history from a cluster's head node.

    Args:
        cluster: The cluster file that was passed to `ray up`.
        out: The output directory. Run `mlflow ui` in it to see the runs.
    """
    from newstune.cluster import fetch_results

    fetch_results.fetch_cluster_results(cluster, out)
    print(out)
    log_notice(f"The exports are in {out / 'runs'}. To see the runs, start `mlflow ui` in {out}.")
