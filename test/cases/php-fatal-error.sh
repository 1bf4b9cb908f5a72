# A new plugin calls a function that does not exist. nginx logs that for php-fpm, beside a harmless warning.
expect=escalated culprit=php why="${B}_init.*plugin\.php"
traits=long
prepare() {
  mkdir -p "/srv/$A"
  cat >"/srv/$A/index.php" <<'PHP'
<?php echo $unset; foreach (glob(__DIR__ . "/plugin*.php") as $file) require $file;
PHP
  systemctl start "$FPM"
  site "listen $P; root /srv/$A; index index.php;
    location ~ \.php\$ { include snippets/fastcgi-php.conf; fastcgi_pass unix:/run/php/$FPM.sock; }"
  remember nginx "$FPM"
}
config() { cat <<YAML
watched_services: [nginx, $FPM]
probes: [{url: "http://127.0.0.1:$P/"}]
remediation_allowlist: {restart_services: [nginx, $FPM]}
YAML
}
inject() { echo "<?php ${B}_init();" >"/srv/$A/plugin.php"; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { untouched nginx "$FPM"; }
mend() { rm "/srv/$A/plugin.php"; }
