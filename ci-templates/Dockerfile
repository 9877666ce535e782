# One image for the server, the scheduler and the workers. In a clone of reach-ci:
#   docker build --file ci-templates/Dockerfile --tag reach-ci .
# To install another version than the clone's, add --build-arg SOURCE=git+https://git.example/tools/reach-ci.git@TAG
FROM python:3.13 AS build
ARG SOURCE=file:///src
COPY . /src
# reach-ci is not on PyPI. With "@ URL", pip never looks for it there.
RUN python -m venv /opt/reach-ci \
    && /opt/reach-ci/bin/pip install --no-cache-dir "reach-ci[server,postgres] @ ${SOURCE}"

FROM python:3.13-slim
# Debian keeps only the current version of a package, so a pin would soon break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /var/lib/reach-ci reach-ci
COPY --from=build /opt/reach-ci /opt/reach-ci
ENV PATH=/opt/reach-ci/bin:$PATH AGENT_REACH_HOME=/var/lib/reach-ci
USER 10001:10001
# Mount your agent_reach.yaml and recipes here.
WORKDIR /work
EXPOSE 8000
# tini reaps what a killed step leaves behind.
ENTRYPOINT ["tini", "--", "agent-reach"]
CMD ["serve", "--host", "0.0.0.0"]
