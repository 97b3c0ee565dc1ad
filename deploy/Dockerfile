# For those who prefer a container engine to `make image`.
# From the repository's root: docker build -f deploy/Dockerfile -t usher:0.1.0 .
# Both stages are Debian 13, so the binary finds the glibc that it was linked with.
FROM docker.io/library/rust:1.95-slim-trixie AS build
RUN rustup target add wasm32-unknown-unknown
WORKDIR /src
COPY . .
RUN cargo build --workspace --locked --release --bin usher && strip target/release/usher

# glibc, libgcc and CA certificates; no shell or package manager.
FROM gcr.io/distroless/cc-debian13:nonroot
LABEL org.opencontainers.image.title=usher org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /src/target/release/usher /usr/local/bin/usher
COPY LICENSE /usr/share/doc/usher/LICENSE
# A number, so that the kubelet can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8443 8080
ENTRYPOINT ["/usr/local/bin/usher"]
CMD ["--help"]
