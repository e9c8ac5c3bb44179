"""The templates, and what all of them may use."""

from flask import Flask

from geoxai_app import settings as limits


def templated_app(settings: limits.Settings) -> Flask:
    server = Flask(__name__, static_folder=None)
    server.jinja_env.trim_blocks = server.jinja_env.lstrip_blocks = True
    server.jinja_env.globals |= {
        "studies_at": f"{settings.prefix}study/",
        "logo": f"{settings.prefix}study/assets/logo.svg",
        "limits": limits,
        "public": settings.public,
        "hosted": settings.hosted,
        "has_login": bool(settings.password),
        "suffixes": ",".join(limits.SUFFIXES[:-1]),
    }
    return server
