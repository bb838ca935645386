# One image for the operator, the coordinator and the workers:
#   docker build -f deploy/Dockerfile -t mrkube:dev .

# The requirements alone, so that no other change to the project installs them again.
FROM python:3.11-slim AS requirements
COPY pyproject.toml .
RUN python -c 'import pathlib, tomllib; \
toml = tomllib.loads(pathlib.Path("pyproject.toml").read_text()); \
project = toml["project"]; \
extras = project["optional-dependencies"]; \
print(*project["dependencies"], *extras["operator"], *extras["parquet"], *extras["mrjob"], sep="\n", file=open("/run.txt", "w")); \
print(*toml["build-system"]["requires"], sep="\n", file=open("/build.txt", "w"))'

FROM python:3.11 AS build
COPY --from=requirements /build.txt /
RUN pip install --no-cache-dir --requirement /build.txt
WORKDIR /source
COPY . .
RUN pip install --no-cache-dir --no-build-isolation --no-deps --root /installed .

FROM python:3.11-slim
# Pods cannot write bytecode, and without it each process compiles all that it imports. pip
# compiles what it installs, but the base image ships the standard library as source only.
RUN python -m compileall -q -x '/tests?/' "$(python -c 'import os; print(os.path.dirname(os.__file__))')"
COPY --from=requirements /run.txt /tmp/
RUN pip install --no-cache-dir --requirement /tmp/run.txt && rm /tmp/run.txt
COPY --from=build /installed/usr/local /usr/local

# A number, since the kubelet cannot tell from a name that the user is not root.
USER 65532:65532
# Any user may run it, and libraries ask for the name and the home of one that passwd lacks.
ENV USER=mrkube HOME=/tmp
ENTRYPOINT ["mrkube"]
