"""Where the `tuner` process starts."""

import atexit
import gc

# Imports and Solr's answers make many objects and hardly a cycle, so Python's usual 700 wastes a tenth of a run.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def run() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)  # spares a last walk through memory that is about to be released whole
    from tuner.cli.main import main

    main(prog_name="tuner")


if __name__ == "__main__":
    run()
