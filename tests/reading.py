"""From a file to its sites, as `geoxai new` reads it."""

from geoxai_app.service.authoring import write_study
from geoxai_app.study.loading import load_study
from geoxai_app.study.preparing import prepare


def read_study(path):
    study = load_study(path)
    return prepare(study, study.targets[0], {source.file: path.parent / source.file for source in study.all_sources})


def prepared(path, target="y", predictors=None, **data):
    """The sites and the notices, with whatever is not given guessed."""
    write_study(path.parent / "study.toml", {"file": path} | data, {"column": target}, predictors)
    read = read_study(path.parent / "study.toml")
    return read.sites, read.notices


def from_table(folder, table, **keys):
    table.to_csv(folder / "sites.csv", index=False)
    return prepared(folder / "sites.csv", **keys)
