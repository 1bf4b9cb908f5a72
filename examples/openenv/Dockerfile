# From the top of the repository:
#   docker build -f examples/openenv/Dockerfile -t hermes-sre-gym .
#   docker run --rm -p 127.0.0.1:8000:8000 hermes-sre-gym
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -buildvcs=false -o /hermes-sre ./mcp-server

FROM scratch
COPY --from=build /hermes-sre /hermes-sre
USER 65534:65534
EXPOSE 8000
ENTRYPOINT ["/hermes-sre", "gym", "serve", "--addr", "0.0.0.0:8000"]
