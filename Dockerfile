ARG BASE=debian:12-slim

FROM ${BASE} AS build
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
      gcc libc6-dev make pkg-config libmicrohttpd-dev libjansson-dev zlib1g-dev \
 && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY Makefile ./
COPY mk mk
COPY core core
COPY api api
COPY server server
COPY deploy/collect-runtime.sh deploy/
RUN make -j"$(nproc)" build/shardd && deploy/collect-runtime.sh build/shardd /runtime

# Only the daemon and the libraries that it loads: no shell, and nothing that it can write to.
FROM scratch
COPY --from=build /runtime /
USER 65532:65532
ENV SHARDD_HOST=0.0.0.0 SHARDD_PORT=8080
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=2s CMD ["/usr/bin/shardd", "health"]
ENTRYPOINT ["/usr/bin/shardd"]
