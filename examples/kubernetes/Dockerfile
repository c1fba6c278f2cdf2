# From the repository's root: docker build -f examples/kubernetes/Dockerfile -t banister .

FROM rust:1.95-bookworm AS build
# The bundled plugins are compiled for it.
RUN rustup target add wasm32-wasip2
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin banister

FROM debian:bookworm-slim
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 65532 -g 65532 /var/cache/banister /var/lib/banister
COPY --from=build /src/target/release/banister /usr/local/bin/banister
ENV BANISTER_CACHE=/var/cache/banister BANISTER_DATA=/var/lib/banister
# A number, so that Kubernetes can tell that it is not root.
USER 65532:65532
WORKDIR /etc/banister/config
EXPOSE 8787
ENTRYPOINT ["banister"]
CMD ["serve", "--listen", "0.0.0.0:8787", "--log-format", "json"]
