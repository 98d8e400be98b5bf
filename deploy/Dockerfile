# Any image with Python 3.14 or later, venv, glibc, bash and flock will do, on amd64 or arm64.
ARG BASE=python:3.14-slim

FROM ${BASE} AS build
COPY . /source
RUN python3 -m venv /opt/wattdb \
    && if ls /source/deploy/wheels/*.whl > /dev/null 2>&1; then export PIP_NO_INDEX=1; fi \
    && /opt/wattdb/bin/pip install --quiet --no-cache-dir --disable-pip-version-check \
        --only-binary :all: --find-links /source/deploy/wheels /source

FROM ${BASE}
COPY --from=build /opt/wattdb /opt/wattdb
# A new volume takes its owner and mode from the directory that it is mounted on.
RUN useradd --uid 10001 --home-dir /var/lib/wattdb --no-create-home wattdb \
    && install -d -o wattdb -m 700 /var/lib/wattdb /var/cache/wattdb /run/wattdb-join
ENV PATH=/opt/wattdb/bin:$PATH WATTDB_DIR=/var/lib/wattdb XDG_CACHE_HOME=/var/cache
USER 10001
CMD ["wattdb", "--help"]
