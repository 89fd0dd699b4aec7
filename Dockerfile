ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY deploy/install-packages.sh deploy/
RUN deploy/install-packages.sh
COPY Makefile ./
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
