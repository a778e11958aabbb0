"""How soon a new server is of use."""

from tests.benchmarks.corpus import thought
from tests.benchmarks.harness import compared, medians, timed
from tests.benchmarks.large_project import large_project


def start(bench):
    def from_spawn(spawn, first_write=False):
        def use():
            server = spawn()
            if not server.request("tools/list")["result"]["tools"]:
                raise RuntimeError("the server has no tools")
            if first_write:
                server.ok("add_step", content=thought())

        def timer():
            seconds = timed(use)
            bench.close()
            return seconds

        return timer

    project = large_project(bench)
    listed, written, official = medians(
        from_spawn(lambda: bench.seqthink(project.store, "--project", project.root)),
        from_spawn(bench.seqthink, first_write=True),
        from_spawn(bench.official),
        rounds=11,
    )
    yield compared("Spawn to `tools/list`, over the official server", listed, official, limit=0.9)
    yield compared("Spawn to a first write in a new store, over the same", written, official)
