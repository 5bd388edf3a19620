# docker build -t pmu-exporter .
# It builds for amd64, arm64 and ppc64le. See docs/install.md for how to run it.

FROM debian:bookworm-slim AS tools
WORKDIR /src
COPY .ci/common.sh .ci/
RUN ["bash", "-c", "source .ci/common.sh && need_build_packages && need libcap2-bin"]

FROM tools AS build
ARG PMU_JOBS
ARG PMU_CMAKE_FLAGS
ENV LANG=C.UTF-8
COPY CMakeLists.txt ./
COPY config/pmu-exporter.yaml config/
COPY config/examples config/examples
COPY systemd systemd
COPY events events
COPY exporter exporter
RUN exporter/packaging/image-root /image

FROM scratch
LABEL org.opencontainers.image.title="pmu-exporter" \
      org.opencontainers.image.description="Serves the CPU's performance counters to Prometheus"
COPY --from=build /image /
# A user who is not root gets a capability only through the file, and only if the container was granted it.
# They are permitted (=p) and not effective, so the program also starts without them, and says what it lacks.
# This comes last because not every builder's COPY keeps them.
RUN ["/usr/sbin/setcap", "cap_perfmon,cap_bpf,cap_sys_admin,cap_dac_read_search=p", "/usr/bin/pmu-exporter"]
USER 65534:65534
ENV PATH=/usr/bin PMU_EXPORTER_LISTEN_ADDRESS=:10120
EXPOSE 10120
HEALTHCHECK CMD ["/usr/bin/pmu-exporter", "probe"]
ENTRYPOINT ["/usr/bin/pmu-exporter"]
