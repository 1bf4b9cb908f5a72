# Node.js dies at its heap limit, and does so again a while after it is restarted. The second time is left to a person.
expect=escalated culprit="$A" why='heap limit.*heap out of memory' seconds=60
traits=long
prepare() {
  placed "/srv/$A/server.js" <<JS
require('http').createServer((req, res) => res.end('Welcome')).listen($P, '127.0.0.1');
setInterval(() => { for (const kept = []; require('fs').existsSync('/run/leak'); ) kept.push(new Array(100000).fill(0)); }, 1500);
JS
  web_unit "$A" '/usr/bin/node --max-old-space-size=32 server.js' Restart=no LimitCORE=0
}
config() { front_door "$A"; }
inject() { touch /run/leak; }
healthy() { answers "127.0.0.1:$P"; }
unharmed() { (($(starts "$A") <= 2)); }
mend() { rm /run/leak; systemctl restart "$A"; }
