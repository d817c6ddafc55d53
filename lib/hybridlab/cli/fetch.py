"""`hybridlab fetch`: download the measured tests and the accelerograms."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

import pooch
import requests
from tqdm import tqdm

from hybridlab.files import atomic_write
from hybridlab.laboratory.external import DATA_VARIABLE, Entry, is_genuine
from hybridlab.laboratory.files import check_writable

_QUIROZ = (
    "measured by María Quiroz at Universidad Técnica Federico Santa María, from the repository "
    "DanielMaurelE/vRTHS_AMBC_MRdamper. MIT licence, copyright 2022 mequiroz: keep that notice "
    "with any copy."
)
# The credit and terms of each folder of the manifest.
SOURCES = {
    "brfd": (
        "Damper tests: Dataset 2 of Dataset-Friction-Damper-with-Backlash, by Daniel Coble, Parker "
        "Huggins, Liang Cao, James Ricles and Austin Downey. CC BY-SA 4.0: give that credit, and "
        "share what you derive from them under the same licence."
    ),
    "records": (
        "Accelerograms: third-party copies of records in PEER's NGA-West2 database. PEER is the "
        "authority, and its terms for redistribution are unconfirmed: do not pass them on. Your "
        "own download from PEER, under the same file name, works in their place."
    ),
    "mr": f"Tests of a magnetorheological damper: {_QUIROZ}",
    "actuator": f"A test of a hydraulic actuator: {_QUIROZ}",
    "benchmark": (
        "El Centro 1940 as the control benchmark has it: from the repository "
        "FermandoisLab/maRTHS-bmk-RoDeAC. MIT licence: keep its notice with any copy."
    ),
}
TIMEOUT = 10.0  # seconds of silence
RETRIES = 2  # but none after a file that could not connect, until another arrives
MOST_UNANSWERED = 5  # files in a row, after which their server is not asked again


def fetch(entries: Sequence[Entry], folder: Path) -> bool:
    """Download what `folder` lacks, and say what is left to do. Return whether all is there."""
    for source, terms in SOURCES.items():
        if any(entry.source == source for entry in entries):
            print(f"{terms}\n")
    wanted = [entry for entry in entries if not is_genuine(entry, folder / entry.file)]
    print(f"{len(entries) - len(wanted)} of {len(entries)} files are in {folder}")
    if not wanted:
        return True
    check_writable(folder)
    pooch.get_logger().setLevel("WARNING")

    failed: dict[Entry, str] = {}
    unanswered: Counter[str] = Counter()  # by server, since its last file that arrived
    retries = RETRIES
    with tqdm(total=sum(entry.size for entry in wanted), unit="B", unit_scale=True) as bar:
        for entry in wanted:
            server = urlsplit(entry.url).netloc
            if unanswered[server] >= MOST_UNANSWERED:
                failed[entry] = f"not tried: the server left {MOST_UNANSWERED} files unanswered"
                continue
            try:
                _download(entry, folder / entry.file, retries)
                bar.update(entry.size)
                unanswered[server], retries = 0, RETRIES
            except (OSError, ValueError) as error:  # the errors of `requests` are OSErrors
                failed[entry] = _cause(error)
                bar.set_postfix_str(f"{len(failed)} failed")
                unanswered[server] += isinstance(error, requests.Timeout)
                if isinstance(error, requests.ConnectionError | requests.Timeout):
                    retries = 0
    if failed:
        print(f"\n{len(failed)} of them could not be fetched. Try again, or download them")
        print(f"elsewhere and put them in these places ({DATA_VARIABLE} moves the folder):")
        for entry, cause in failed.items():
            wrong = "; the file that is there is not this one" * (folder / entry.file).exists()
            print(f"\n{folder / entry.file} ({cause}{wrong})\n    from {entry.url}")
    else:
        print(f"Fetched {len(wanted)} files")
    return not failed


def _download(entry: Entry, path: Path, retries: int) -> None:
    with TemporaryDirectory(prefix="hybridlab-") as scratch:
        registry, urls = {path.name: entry.sha256}, {path.name: entry.url}
        store = pooch.Pooch(scratch, "", registry, urls, retry_if_failed=retries)
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT, chunk_size=2**16)
        checked = store.fetch(path.name, downloader=downloader)
        with atomic_write(path) as draft:
            shutil.copyfile(checked, draft)
            if path.exists():  # not what its name says, but it may be the user's
                tqdm.write(f"{path} was another file, and is kept as {path.name}.replaced")
                path.replace(path.with_name(f"{path.name}.replaced"))


def _cause(error: Exception) -> str:
    if isinstance(error, requests.exceptions.SSLError):
        return (
            "the secure connection (TLS) failed; behind a proxy with its own certificate, "
            "name that in REQUESTS_CA_BUNDLE"
        )
    if isinstance(error, requests.Timeout) or "timed out" in str(error):
        return "the server fell silent"
    if isinstance(error, requests.ConnectionError):
        return "no connection"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the download was cut short"
    return str(error) if isinstance(error, OSError) else "the download's checksum is wrong"
