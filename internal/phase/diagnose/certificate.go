package diagnose

import (
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"strings"

	"hermes-sre/internal/host"
	"hermes-sre/internal/host/survey"
	"hermes-sre/internal/incident"
	"hermes-sre/internal/incident/cause"
	"hermes-sre/internal/text/human"
	"hermes-sre/internal/text/lazyregexp"
)

const renewCertificate = "Renew the certificate, and find out why that did not happen by itself."

var certificateFile = lazyregexp.New(`\.(pem|crt|cer|cert)$`)

// badCertificate compares the certificate that is served with the one on disk: a renewal does nothing until it is loaded.
func badCertificate(s *scene, at visit) *candidate {
	if at.trouble != untrusted || at.trace.Certificate == nil {
		return nil
	}
	served := at.trace.Certificate
	names := human.List(served.Names, 2)
	found := &candidate{
		kind: cause.BadCertificate, category: incident.Network, grade: confirmed,
		summary:  fmt.Sprintf("The certificate for %s is not trusted: %s", names, at.trace.Detail),
		evidence: []fact{validityOf(served)},
		remedy:   "Serve a certificate for this name with its full chain, or set ca_file on the probe.",
	}
	holder, held := s.holderOf(at.endpoint)
	held = held && s.isLocal(at)
	if held {
		found.root = ownerNode(holder)
		found.culprit = found.root.id
	}
	if s.Now().Before(served.NotBefore) {
		found.kind, found.remedy = cause.CertificateNotYetValid, "Check this machine's clock and its time sources before touching the certificate."
		found.summary = fmt.Sprintf("The certificate for %s is not valid until %s, so a clock is probably wrong", names, human.Stamp(served.NotBefore))
	}
	if !s.Now().After(served.NotAfter) {
		return found
	}
	found.kind, found.remedy = cause.CertificateExpired, renewCertificate
	found.summary = fmt.Sprintf("The certificate for %s expired at %s", names, human.Stamp(served.NotAfter))
	found.root = node{certificateNode, names} // as for the warning, so that its incident goes on
	if held {
		s.compareWithDisk(found, holder.Unit, served)
	}
	return found
}

// expiringCertificate is a fault of the certificate and not of its server, so that an outage of the server is another incident.
func expiringCertificate(s *scene, at visit) *candidate {
	probe := s.Poll.Probes[at.symptom.Subject]
	served := probe.Certificate
	names := human.List(served.Names, 2)
	found := &candidate{
		kind: cause.CertificateExpiring, culprit: names, root: node{certificateNode, names}, grade: confirmed,
		summary:  fmt.Sprintf("The certificate for %s expires at %s", names, human.Stamp(served.NotAfter)),
		evidence: []fact{validityOf(served)}, remedy: renewCertificate,
	}
	if probe.Address.IsValid() && s.IsOwn(probe.Address.Addr()) {
		holder, _ := s.holderOf(survey.Endpoint(probe.Address.String()))
		found.culprit = cmp.Or(holder.Unit, names)
		s.compareWithDisk(found, holder.Unit, served)
	}
	return found
}

func validityOf(served *host.Certificate) fact {
	return fact{"probe", fmt.Sprintf("the served certificate for %s is valid from %s to %s",
		human.List(served.Names, 2), human.Stamp(served.NotBefore), human.Stamp(served.NotAfter))}
}

// compareWithDisk adds whether the file that a unit serves has been renewed. If so, a reload is the cure.
func (s *scene) compareWithDisk(found *candidate, unit string, served *host.Certificate) {
	if unit == "" {
		return
	}
	file, onDisk := s.certificateOnDisk(unit, served)
	switch {
	case onDisk == nil:
	case s.Now().After(onDisk.NotAfter) || !onDisk.NotAfter.After(served.NotAfter):
		found.summary += fmt.Sprintf(". %s, which %s serves, has not been renewed", file, human.Unit(unit))
	default:
		found.kind, found.remedy = cause.CertificateNotLoaded, "Add a hook that reloads the service after each renewal."
		found.summary += fmt.Sprintf(". It was renewed in %s, but %s has not reloaded it", file, human.Unit(unit))
		found.evidence = append(found.evidence, fact{"file", fmt.Sprintf("%s is valid until %s", file, human.Stamp(onDisk.NotAfter))})
		found.plan = []incident.Step{restart(unit)}
		if s.Unit(unit).CanReload {
			found.plan = s.mildest(reload(unit), restart(unit))
		}
	}
}

// certificateOnDisk finds, among the files that a unit's configuration names, the served certificate or else its successor.
func (s *scene) certificateOnDisk(unit string, served *host.Certificate) (file string, found *x509.Certificate) {
	for _, line := range s.ConfigLines(unit) {
		for _, named := range survey.PathsIn(line) {
			if !certificateFile.MatchString(named) {
				continue
			}
			certificate := s.firstCertificate(named)
			if certificate == nil || certificate.IsCA && len(certificate.DNSNames)+len(certificate.IPAddresses) == 0 || !coversAny(certificate, served.Names) {
				continue
			}
			if certificate.NotAfter.Equal(served.NotAfter) {
				return named, certificate
			}
			if !s.Now().Before(certificate.NotBefore) && (found == nil || certificate.NotAfter.After(found.NotAfter)) {
				file, found = named, certificate
			}
		}
	}
	return file, found
}

func (s *scene) firstCertificate(file string) *x509.Certificate {
	data, _, _ := host.ReadStart(s.Machine, file, 64<<10) // what cannot be read holds no certificate
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			return certificate
		}
	}
	return nil
}

func coversAny(certificate *x509.Certificate, names []string) bool {
	for _, name := range names {
		if certificate.Subject.CommonName == name || certificate.VerifyHostname(strings.Replace(name, "*", "any", 1)) == nil {
			return true
		}
	}
	return false
}
