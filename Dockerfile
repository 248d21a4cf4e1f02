# Builds the .deb, and installs it in an image that serves. docs/install.md describes its use.
#
#   docker build -t detector .
#   docker run --rm -p 127.0.0.1:32168:32168 detector
ARG BUILD_IMAGE=debian:bookworm-slim
ARG IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
# The switches of make, such as "GPU=1 TARGET=t4".
ARG SWITCHES=
WORKDIR /src
COPY . .
RUN scripts/package.sh $SWITCHES

FROM ${IMAGE}
COPY --from=build /src/dist/*.deb /tmp/
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /tmp/detector_*.deb ca-certificates curl \
    && rm -rf /tmp/detector_*.deb /var/lib/apt/lists/*
ENV DETECTOR_CACHE_DIR=/var/cache/detector
USER detector
WORKDIR /var/lib/detector
EXPOSE 32168
# Any answer counts, since a service with a key refuses this request.
HEALTHCHECK CMD ["curl", "--silent", "--noproxy", "*", "http://127.0.0.1:32168/health"]
ENTRYPOINT ["detector"]
# A published port does not reach the container's own loopback. `docker run -p` says who may connect.
CMD ["serve", "-config", "/etc/detector/serve.yaml", "-bind", "0.0.0.0"]
