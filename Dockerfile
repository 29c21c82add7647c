FROM rust:1.95-slim-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo install --locked --path . --root /out

# deploy/sweep.yaml needs a shell and sleep, and kubectl cp needs tar.
FROM debian:bookworm-slim AS plain
COPY --from=build /out/bin/kueue-sim /usr/local/bin/
RUN install -d -o 65532 -g 65532 /work
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
WORKDIR /work
ENTRYPOINT ["kueue-sim"]
CMD ["--help"]

# deploy/forecast.yaml needs kubectl too: docker build --target with-kubectl .
FROM plain AS with-kubectl
COPY --from=registry.k8s.io/kubectl:v1.34.3 /bin/kubectl /usr/local/bin/

FROM plain
