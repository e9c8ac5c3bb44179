FROM python:3.11-slim

COPY pyproject.toml README.md LICENSE /source/
COPY assets /source/assets
COPY data /source/data
COPY geoxai_app /source/geoxai_app
# rasterio's wheel links to the system's libexpat.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 && rm -r /var/lib/apt/lists
RUN pip install --no-cache-dir /source && rm -r /source \
    && useradd --create-home geoxai && install -d -o geoxai /store

USER geoxai
ENV GEOXAI_HOME=/store NUMBA_CACHE_DIR=/store/kernels
VOLUME /store
EXPOSE 8050
HEALTHCHECK --start-period=30s CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8050/health')"]
# It starts only with GEOXAI_PASSWORD, or with --public and some studies.
ENTRYPOINT ["geoxai", "serve", "--host", "0.0.0.0", "--workers", "2"]
