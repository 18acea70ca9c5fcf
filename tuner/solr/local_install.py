"""Installs Apache Solr and its JDK from conda-forge into the user's cache."""

import asyncio
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from tuner.errors import TunerError, log
from tuner.progress import progress

# A major version stands for the release that the tests run on, so that results repeat.
_RELEASES = {"9": "9.10.1", "10": "10.0.0"}
DEFAULT_VERSION = "9"


@dataclass(frozen=True)
class Installation:
    version: str
    prefix: Path

    @property
    def distribution(self) -> Path:
        return self.prefix / "libexec" / "apache-solr"

    @property
    def java_home(self) -> Path:
        return self.prefix / "lib" / "jvm"


def cache_folder() -> Path:
    return Path(os.environ.get("TUNER_CACHE") or user_cache_path("tuner")).expanduser().resolve()


def release_of(version: str) -> str:
    """The full release number that `version` ("9", "9.8" or "9.8.1") stands for."""
    if not re.fullmatch(r"(9|[1-9][0-9])(\.[0-9]+){0,2}", version):
        raise TunerError(
            f'"{version}" is no Solr version that tuner can run. Give 9, 10 or one such as 9.8.1.'
        )
    return _RELEASES.get(version) or ".".join([*version.split("."), "0", "0"][:3])


def install_solr(version: str = DEFAULT_VERSION) -> Installation:
    """Return the installed Solr of this version, downloading it on first use."""
    if sys.platform == "win32":
        raise TunerError("The local Solr runs on Linux and macOS. Use WSL, or docker-compose.yml and --solr.")
    release = release_of(version)
    cache = cache_folder()
    installation = Installation(release, cache / f"solr-{release}")
    finished = installation.prefix / ".installed"
    if finished.exists():
        return installation
    cache.mkdir(parents=True, exist_ok=True)
    log.info("Installing Solr %s and its JDK into %s (once; about 550 MB).", release, cache)
    with progress(f"Installing Solr {release}"), FileLock(cache / "install.lock"):
        if not finished.exists():
            # A thread of its own, since the caller (a notebook, say) may already run an event loop.
            pool = ThreadPoolExecutor(1)
            pool.submit(asyncio.run, _download(installation, cache / "packages")).result()
            pool.shutdown()
            finished.touch()
    return installation


async def _download(installation: Installation, packages: Path) -> None:
    import rattler

    try:
        records = await rattler.solve(
            ["conda-forge"],
            [f"apache-solr =={installation.version}"],
            gateway=rattler.Gateway(cache_dir=packages / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, installation.prefix, cache_dir=packages, show_progress=False)
    except Exception as error:  # rattler's errors share no base class
        cause = " ".join(str(error).split())
        raise TunerError(
            f"Could not install Solr {installation.version} from conda-forge ({cause}). "
            "Check the version, the network and the disk, or give a running Solr with --solr."
        ) from error
