# One image for the coordinator and the workers. From the repository's root:
#   docker build -f deploy/Dockerfile -t fullrobin .
FROM python:3.12-slim

# Packages that your own learners need.
ARG PACKAGES="scikit-learn"

COPY pyproject.toml README.md /source/
COPY common /source/common
COPY coordinator /source/coordinator
COPY worker /source/worker
COPY src /source/src
RUN pip install --no-cache-dir /source $PACKAGES

# A volume mounted at /keys takes its owner from the folder in the image.
RUN useradd --create-home --uid 1000 fullrobin \
    && install -d -o fullrobin -m 0700 /keys \
    && install -d -o fullrobin /results
USER 1000
WORKDIR /results
ENV FULLROBIN_KEY=/keys/cluster.key

ENTRYPOINT ["fullrobin"]
CMD ["worker", "--listen", "0.0.0.0:7420"]
