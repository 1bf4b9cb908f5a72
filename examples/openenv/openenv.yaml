spec_version: 1
name: hermes_sre
type: space
runtime: docker
app: hermes-sre gym serve
port: 8000
