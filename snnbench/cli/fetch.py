"""`fetch`: download a public data set."""

import sys

from snnbench.data.labelled import public
from snnbench.errors import lookup


def fetch(name: str, force: bool) -> None:
    name = name.casefold()
    if not lookup("data set", name, public.DATASETS).parts:
        print(f"{name} ships with scikit-learn, so there is nothing to fetch.")
    else:
        if force or public.missing_files(name):
            print(f"Downloading {name}", file=sys.stderr)
            public.fetch(name)
        print(f"{name} is in {public.folder_of(name)}")
