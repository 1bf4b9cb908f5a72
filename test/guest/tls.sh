# Sourced by the certificate cases: an authority of the guest's own, and an nginx site that it vouches for.
tls=/etc/ssl/$A

# tls_site: nginx on port P, with a certificate that is good for a year.
tls_site() {
  local key=(-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes)
  mkdir -p "$tls" /root/authority
  cd /root/authority || return
  touch issued
  printf '%s\n' '[ca]' default_ca=own '[own]' database=issued new_certs_dir=. serial=serial default_md=sha256 \
    unique_subject=no copy_extensions=copy policy=any '[any]' commonName=supplied >settings
  openssl req -x509 "${key[@]}" -days 3650 -subj /CN=authority -keyout ca.key -out "$tls/ca.crt" 2>/dev/null
  openssl req "${key[@]}" -subj /CN=shop -addext subjectAltName=IP:127.0.0.1 -keyout "$tls/site.key" -out request 2>/dev/null
  certify '2 days ago' '1 year'
  aged "$tls"/*
  site "listen $P ssl; ssl_certificate $tls/site.crt; ssl_certificate_key $tls/site.key; return 200;"
}

# certify FROM UNTIL: replaces the certificate on disk. Dates stand in for the clock, which is not the guest's to move.
certify() (
  cd /root/authority || return
  openssl ca -batch -notext -rand_serial -config settings -cert "$tls/ca.crt" -keyfile ca.key -in request -out "$tls/site.crt" \
    -startdate "$(date -ud "$1" +%y%m%d%H%M%SZ)" -enddate "$(date -ud "$2" +%y%m%d%H%M%SZ)" 2>/dev/null
)

trusted() { answers --cacert "$tls/ca.crt" "https://127.0.0.1:$P"; }
distrusted() { ! trusted; }
serve_expired() { certify '90 days ago' '1 hour ago'; systemctl reload nginx; await distrusted; }
