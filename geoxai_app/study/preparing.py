"""From a study's files to its validated table of sites: its observations, then its places to predict at."""

from pathlib import Path

import pandas as pd

from geoxai_app.study.assembling import Prepared
from geoxai_app.study.notices import merged_notices
from geoxai_app.study.observations import read_observations
from geoxai_app.study.places import read_places
from geoxai_app.study.schema import Study, Target
from geoxai_app.study.sites import Sites
from geoxai_app.threads import OnProgress, ignore, portion


def prepare(study: Study, target: Target, files: dict[str, Path], on_progress: OnProgress = ignore) -> Prepared:
    if not study.has_places:
        return read_observations(study, target, files, on_progress)
    main = read_observations(study, target, files, portion(on_progress, 0, 2))
    places = read_places(study, files, main.sites, main.geometry, portion(on_progress, 1, 2))
    sites = Sites(
        pd.concat([main.sites.table, places.sites.table], ignore_index=True),
        pd.concat([main.sites.predictors, places.sites.predictors], ignore_index=True),
        main.sites.ordered,
        classes=main.sites.classes,
    )
    geometry = pd.concat([main.geometry, places.geometry], ignore_index=True)
    notices = merged_notices(main.notices, places.notices)
    return Prepared(sites, geometry, main.outline, notices, main.tables, main.facts | places.facts)
