FROM python:3.11-slim AS wheels
# exactextract has no wheel for ARM, so it is compiled there.
RUN if [ "$(uname -m)" = aarch64 ]; then apt-get update && apt-get install -y --no-install-recommends g++ libgeos-dev; fi
RUN pip wheel --no-deps --wheel-dir /wheels exactextract

FROM python:3.11-slim

COPY pyproject.toml README.md LICENSE /source/
COPY assets /source/assets
COPY data /source/data
COPY geoxai_app /source/geoxai_app
COPY --from=wheels /wheels /source/wheels
# rasterio's wheel links to the system's libexpat, and a compiled exactextract to its GEOS.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 '^libgeos-c1' && rm -r /var/lib/apt/lists
RUN pip install --no-cache-dir /source/wheels/*.whl /source && rm -r /source \
    && useradd --create-home geoxai && install -d -o geoxai /store

USER geoxai
ENV GEOXAI_HOME=/store NUMBA_CACHE_DIR=/store/kernels
VOLUME /store
EXPOSE 8050
HEALTHCHECK --start-period=30s CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8050/health')"]
# It starts only with GEOXAI_PASSWORD, or with --public and some studies.
ENTRYPOINT ["geoxai", "serve", "--host", "0.0.0.0", "--workers", "2"]
