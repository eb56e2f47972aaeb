ARG BASE=python:3.11-slim

FROM ${BASE} AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY operator operator
COPY crds crds
COPY manifests manifests
# pip compiles the bytecode now, which a read-only file system could not cache later.
RUN python -m venv --without-pip /opt/berth \
    && python -m pip --python /opt/berth/bin/python install --no-cache-dir --constraint constraints.txt .

FROM ${BASE}
COPY --from=build /opt/berth /opt/berth
ENV PATH=/opt/berth/bin:$PATH
USER 65532:65532
EXPOSE 10262
ENTRYPOINT ["berth"]
CMD ["run", "--http-address=:10262"]
