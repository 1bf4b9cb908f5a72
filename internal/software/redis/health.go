package redis

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/phase/diagnose"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

// The troubles that explain goes on with.
const (
	troubleSaving  = "saving"
	troubleClients = "clients"
	troubleScript  = "script"
)

const (
	// brief is how long a state must last to count.
	brief = 10 * time.Second
	// lateReplica is three of the ten-second pings by which a primary and its replica keep in touch.
	lateReplica = 30 * time.Second
	// longestSync is the time that a replica gets to copy the whole data set.
	longestSync = 30 * time.Minute
	// retryLogin keeps a server that will not be read from logging a refusal at each look.
	retryLogin = 10 * time.Minute
)

// lastLook is what one health check leaves for the next.
type lastLook struct {
	password string
	refusal  error
	at       time.Time
}

func health(server *diagnose.Server) ([]diagnose.Trouble, error) {
	last := diagnose.Memory[lastLook](server)
	if last.refusal != nil && server.Now().Sub(last.at).Abs() < retryLogin {
		return nil, last.refusal
	}
	l := newLook(server)
	l.client.password = last.password
	l.reading = l.read(false)
	*last = lastLook{at: server.Now()}
	switch {
	case l.refusedWith(saysBusy):
		return []diagnose.Trouble{{Name: troubleScript, Text: l.Label + " is blocked by a script", Severity: incident.P1}}, nil
	case l.refusedWith(saysNoSlot):
		return []diagnose.Trouble{{Name: troubleClients, Text: l.Label + " refuses new clients", Severity: incident.P1}}, nil
	case l.err != nil:
		if l.willRefuseAgain() {
			last.refusal = l.blindness()
		}
		return nil, l.blindness()
	}
	last.password = l.client.password

	l.measure()
	troubles := l.replicationTroubles()
	if l.blocksWrites {
		troubles = append(troubles, diagnose.Trouble{Name: troubleSaving, Text: l.Label + " cannot save, and blocks writes", Severity: incident.P1})
	} else if l.info.saveFailed {
		troubles = append(troubles, diagnose.Trouble{Name: troubleSaving, Text: l.Label + " cannot save"})
	}
	if l.info.isNearClientLimit() {
		troubles = append(troubles, diagnose.Trouble{Name: troubleClients, Text: l.clientCount(), Lasting: brief})
	}
	return troubles, nil
}

// willRefuseAgain reports whether the server took the connection and then would not be read, as one that wants a login or TLS does.
func (r reading) willRefuseAgain() bool {
	failure, ofNetwork := errors.AsType[*net.OpError](r.err)
	return !r.timedOut() && (!ofNetwork || failure.Op != "dial")
}

var (
	saysWhyNoSync = lazyregexp.New(`(Error condition on socket for SYNC|Unable to (AUTH|connect) to|(MASTER|PRIMARY) aborted replication|` +
		`(MASTER|PRIMARY) timeout|Timeout connecting to|Error reply to PING|Unexpected reply to PSYNC).*`)
	saysAuth = lazyregexp.New(`AUTH|WRONGPASS|NOPERM`)
)

func (l *look) replicationTroubles() (troubles []diagnose.Trouble) {
	if l.info.replica {
		troubles = l.linkTrouble()
	}
	for _, replica := range l.info.replicas() {
		if replica.state == "online" && replica.lag >= lateReplica {
			troubles = append(troubles, diagnose.Trouble{
				Name: "replica " + string(replica.address), Cause: cause.ReplicaBehind,
				Text: fmt.Sprintf("the replica of %s at %s is late: it has confirmed nothing for %s",
					l.Label, replica.address, human.Duration(replica.lag)),
				Remedy: "Find out what holds up the replica or the network. After repl-timeout the primary drops it.",
			})
		}
	}
	return troubles
}

// linkTrouble looks at a replica's link to its primary.
func (l *look) linkTrouble() []diagnose.Trouble {
	primary, silence := l.info.primary(), l.info.seconds("master_last_io_seconds_ago")
	trouble := diagnose.Trouble{
		Name: "replication", Cause: cause.ReplicaBehind, Lasting: brief, Behind: primary,
		Text:   fmt.Sprintf("%s is a replica, and its link to the primary at %s is down", l.Label, primary),
		Remedy: "Bring the primary back, or correct replicaof. Until then the replica serves old data.",
	}
	switch {
	case l.info.fields["master_link_status"] == "up" && silence < lateReplica:
		return nil
	case l.info.fields["master_link_status"] == "up":
		trouble.Text = fmt.Sprintf("%s is a late replica: it has heard nothing from %s for %s", l.Label, primary, human.Duration(silence))
		trouble.Lasting = 0
	case l.info.number("master_sync_in_progress") > 0 || l.info.number("loading") > 0:
		trouble.Text = fmt.Sprintf("%s is a replica, and does not finish copying the data of %s", l.Label, primary)
		trouble.Remedy = "If the copy keeps beginning again, raise client-output-buffer-limit replica and repl-backlog-size on the primary."
		trouble.Lasting, trouble.Behind = longestSync, ""
	default:
		// A replica that has never been connected gives no time.
		trouble.Since = l.Now().Add(-cmp.Or(l.info.seconds("master_link_down_since_seconds"), l.info.seconds("uptime_in_seconds")))
		if line, ok := l.LastLogged(saysWhyNoSync); ok {
			trouble.Text += ": “" + saysWhyNoSync.FindString(line.Text) + "”"
			if saysAuth.MatchString(line.Text) {
				trouble.Remedy, trouble.Behind = "Set masterauth and masteruser to the credentials that the primary expects.", ""
			}
		}
	}
	return []diagnose.Trouble{trouble}
}

func (i info) primary() survey.Endpoint {
	return survey.TCP(i.fields["master_host"], uint16(i.number("master_port")))
}

// replica is a follower, as its primary sees it.
type replica struct {
	address survey.Endpoint
	state   string
	lag     time.Duration
}

// replicas reads the lines such as "slave0:ip=10.0.0.2,port=6379,state=online,offset=14,lag=0".
func (i info) replicas() (replicas []replica) {
	for n := 0; i.fields["slave"+strconv.Itoa(n)] != ""; n++ {
		parts := map[string]string{}
		for part := range strings.SplitSeq(i.fields["slave"+strconv.Itoa(n)], ",") {
			name, value, _ := strings.Cut(part, "=")
			parts[name] = value
		}
		row := info{fields: parts}
		replicas = append(replicas, replica{survey.TCP(parts["ip"], uint16(row.number("port"))), parts["state"], row.seconds("lag")})
	}
	return replicas
}
