# One image serves as the server and as a worker. From the repository's root:
#   docker build --file deploy/Dockerfile --tag onebrowser:0.1.0 .
FROM rust:1.95-trixie AS build
RUN apt-get update && apt-get install --yes --no-install-recommends nodejs npm
WORKDIR /source
COPY . .
RUN cargo build --locked --release

FROM debian:trixie-slim
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates chromium-headless-shell \
      fonts-liberation fonts-noto-cjk fonts-noto-color-emoji tini \
 && rm -r /var/lib/apt/lists \
 && useradd --uid 10001 onebrowser \
 && install --directory --owner onebrowser /state
COPY --chmod=755 deploy/chromium-headless-shell-unsandboxed /usr/local/bin/
COPY --from=build /source/target/release/onebrowser /usr/local/bin/
USER 10001
# A folder of our own inside the volume, as it must have mode 0700.
ENV ONEBROWSER_HOME=/state/onebrowser HOME=/tmp
EXPOSE 7411
ENTRYPOINT ["tini", "--", "onebrowser"]
CMD ["serve", "--host", "0.0.0.0", "--port", "7411"]
