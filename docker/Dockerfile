FROM python:3.12-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY soilscape soilscape
RUN python -m venv /opt/soilscape \
    && /opt/soilscape/bin/pip install --no-cache-dir --constraint constraints.txt '.[dask,postgresql]'

FROM python:3.12-slim
# rasterio's wheel needs libexpat.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends libexpat1 \
    && rm -r /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home soilscape \
    && install --directory --owner soilscape /data
COPY --from=build /opt/soilscape /opt/soilscape
COPY docker/*.config.yml /etc/soilscape/
# Compiled kernels are kept with the data, so that they outlive the container.
ENV PATH=/opt/soilscape/bin:$PATH \
    NUMBA_CACHE_DIR=/data/kernels \
    SOILSCAPE_CONFIG=/etc/soilscape/single.config.yml
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 5000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:5000/health', timeout=10)"]
CMD ["soilscape", "serve"]
