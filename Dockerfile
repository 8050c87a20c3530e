# syntax=docker/dockerfile:1
#
#   docker build --target cpu -t gpu-hicode:cpu .
#   docker build --target gpu -t gpu-hicode:gpu .     (--build-arg CUDA=12 for drivers before 580)

FROM python:3.14-slim-bookworm AS base
# Numba keys its cache by the CPU model; "generic" code is found, and runs, on every model.
ENV PATH=/opt/venv/bin:$PATH \
    NUMBA_CPU_NAME=generic \
    PYTHONUNBUFFERED=1
# Numba's OpenMP threads need libgomp, which the slim image lacks.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home hicode \
    && install -d -o hicode /data
# Numba ignores a cache that it cannot write to, so each start copies the compiled kernels to a
# directory that any user can write to. /dev/shm is writable even under --read-only.
COPY --chmod=755 <<'END' /opt/entrypoint
#!/bin/sh
set -eu
cache_directory=$(mktemp -d 2>/dev/null || mktemp -d -p /dev/shm)
cp -R /opt/compiled/. "$cache_directory"
export TMPDIR="$cache_directory" NUMBA_CACHE_DIR="$cache_directory/numba"
export CUPY_CACHE_DIR="${CUPY_CACHE_DIR:-$cache_directory/cupy}"
exec gpu-hicode "$@"
END

WORKDIR /data
ENTRYPOINT ["/opt/entrypoint"]
CMD ["--help"]

FROM base AS build
COPY pyproject.toml README.md LICENSE /opt/source/
COPY gpu_hicode /opt/source/gpu_hicode
COPY cpu_fallback /opt/source/cpu_fallback
# Older Numba compares each source's mtime to the nanosecond, and image layers keep whole seconds.
# These commands compile the kernels; `doctor` also fails the build on a wrong answer.
COPY --chmod=755 <<'END' /opt/install
#!/bin/sh
set -eu
python -m venv /opt/venv
pip install --no-cache-dir "$@"
find /opt/venv -path '*/cpu_fallback/*.py' -exec touch -t 202001010000 {} +
export NUMBA_CACHE_DIR=/opt/compiled/numba
cd "$(mktemp -d)"
gpu-hicode doctor
gpu-hicode demo -o demo
gpu-hicode generate skewed -n 20000 -o one
gpu-hicode layers one/edges.csv --nodes one/nodes.csv -o layers
gpu-hicode generate multiview-scenario corr2 -o views
gpu-hicode multiview views/edges.csv -o shared
# Graphs with many triangles need further kernels.
seq 10000 | awk '{ for (i = 1; i < 9; i++) print "n" $1, "n" ($1 + i) }' > band.txt
gpu-hicode layers band.txt
chmod -R a+rX /opt/compiled
END

FROM build AS build-cpu
ARG PACKAGES=""
# hadolint ignore=SC2086
RUN /opt/install "/opt/source[formats,dask]" $PACKAGES

FROM build AS build-gpu
ARG CUDA=13
ARG PACKAGES=""
# hadolint ignore=SC2086
RUN /opt/install "/opt/source[rapids${CUDA},formats,dask]" $PACKAGES

# The wheels provide the CUDA libraries, and the NVIDIA container toolkit provides the driver.
FROM base AS gpu
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build-gpu /opt/venv /opt/venv
COPY --from=build-gpu /opt/compiled /opt/compiled
USER 1000

FROM base AS cpu
COPY --from=build-cpu /opt/venv /opt/venv
COPY --from=build-cpu /opt/compiled /opt/compiled
USER 1000
