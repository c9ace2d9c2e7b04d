"""The same evaluation on one core and on a local Dask cluster. Needs `dask[distributed]`."""

import joblib
from distributed import Client

import claimsieve as cs


def main() -> None:
    answers = cs.load("word-problems")
    alone = cs.evaluate(answers, methods=["hazard"], jobs=1)
    with (
        Client(n_workers=2, host="127.0.0.1", dashboard_address=None),
        joblib.parallel_config(backend="dask"),
    ):
        spread = cs.evaluate(answers, methods=["hazard"], jobs=-1)
    print("the cluster gives the same rows:", alone == spread)


if __name__ == "__main__":
    main()
