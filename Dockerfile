# The runtime image needs glibc (no older than the build image's), libgcc and CA certificates.
ARG BUILD_IMAGE=rust:1.100-trixie
ARG RUNTIME_IMAGE=gcr.io/distroless/cc-debian13:nonroot

FROM ${BUILD_IMAGE} AS build
# The path of a ready `shortstop` in the build context, to use in place of compiling one.
ARG BINARY=
WORKDIR /source
COPY . .
RUN if [ -z "$BINARY" ]; then cargo build --release --locked --package shortstop; fi \
    && install -D -m 755 "${BINARY:-target/release/shortstop}" /out/shortstop \
    && install -d /out/data

FROM ${RUNTIME_IMAGE}
COPY --from=build /out/shortstop /usr/local/bin/shortstop
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
ENV SHORTSTOP_LISTEN=0.0.0.0:8080 SHORTSTOP_DATA=/data
VOLUME /data
EXPOSE 8080
# No shell in between, so that SIGTERM reaches the server and it saves its clicks.
ENTRYPOINT ["/usr/local/bin/shortstop"]
CMD ["serve"]
