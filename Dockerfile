# A worker for Dataflow, Flink or Dask. docs/nightly.md says how to use it.
# The machine that launches a job needs the same versions of Python, Beam and m3link.
ARG PYTHON=3.12
ARG BEAM=2.79.0

FROM apache/beam_python${PYTHON}_sdk:${BEAM} AS beam

FROM python:${PYTHON}-slim
ARG BEAM
ARG MODEL=english
COPY --from=beam /opt/apache/beam /opt/apache/beam

WORKDIR /opt/m3link
COPY README.md pyproject.toml setup.py ./
COPY kb_index kb_index
COPY model model
COPY transforms transforms
COPY pipelines pipelines
# torch's Linux wheel brings CUDA with it, so a GPU needs only its host's driver.
RUN pip install --no-cache-dir ".[all]" "apache-beam[gcp]==${BEAM}"
WORKDIR /

# An export leaves the model's backbone in the image's cache, so that workers need no hub.
RUN m3link model export --model "${MODEL}" --output /tmp/model && rm -r /tmp/model
# Dataflow mounts the driver at /usr/local/nvidia.
ENV HF_HUB_OFFLINE=1 LD_LIBRARY_PATH=/usr/local/nvidia/lib64

ENTRYPOINT ["/opt/apache/beam/boot"]
