# The route to nginx's backend, a network namespace inside the test host, is flushed. No restart brings it back.
expect=escalated culprit='198\.51\.100\.|route' why=$(both '198\.51\.100\.' 'route|unreachable')
add_route() { ip route add 198.51.100.0/24 via 192.0.2.2; }
prepare() {
  neighbour far 192.0.2.2 198.51.100.7
  add_route
  stray ip netns exec far busybox httpd -f -p "198.51.100.7:$Q" -h /usr/share/nginx/html
  await answers "198.51.100.7:$Q"
  site "listen $P; location / { proxy_pass http://198.51.100.7:$Q; }"
  remember nginx
}
config() { cat <<YAML
watched_services: [nginx]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [nginx], reload_services: [nginx]}
YAML
}
inject() { ip route del 198.51.100.0/24; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { untouched nginx && (($(reloads nginx) == 0)); }
mend() { add_route; }
