# The .deb, as .ci/release builds it. It has no unit: `service install` writes one to fit the settings.
name: hermes-sre
version: ${VERSION}
arch: ${ARCHITECTURE}
section: admin
maintainer: The hermes-sre maintainers <root@localhost>
description: |
  on-call engineer for Linux hosts
  Detects a fault, finds its cause, applies only an allow-listed fix, and measures
  that the fix held. One program is the CLI, the watchdog and an MCP server.
recommends: [ca-certificates]
scripts:
  postinstall: postinst
  preremove: prerm
contents:
  - {src: common/hermes-sre, dst: /usr/bin/hermes-sre}
  - {src: common/man/hermes-sre.1.gz, dst: /usr/share/man/man1/hermes-sre.1.gz}
  - {src: common/completions/hermes-sre.bash, dst: /usr/share/bash-completion/completions/hermes-sre}
  - {src: common/completions/hermes-sre.zsh, dst: /usr/share/zsh/vendor-completions/_hermes-sre}
  - {src: common/completions/hermes-sre.fish, dst: /usr/share/fish/vendor_completions.d/hermes-sre.fish}
  - {src: common/README.md, dst: /usr/share/doc/hermes-sre/README.md}
  - {src: common/CHANGELOG.md, dst: /usr/share/doc/hermes-sre/CHANGELOG.md}
  - {src: common/docs, dst: /usr/share/doc/hermes-sre/docs, type: tree}
  - {src: common/examples, dst: /usr/share/doc/hermes-sre/examples, type: tree}
