package pki

import (
	"bytes"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"slices"
	"time"

	"github.com/howdah-operator/howdah/pkg/internal/naming"
)

const (
	// keyOverlap holds the bridge certificate and then the former CA's certificate.
	keyOverlap = "overlap.crt"
	// formerTrust is how long a bundle keeps the former CA, for servers that have yet to load a new certificate.
	formerTrust = 24 * time.Hour
)

// CA is a certificate authority, with what it needs to overlap with the previous one. Clients that still trust only the
// previous CA verify through the bridge: a cross-signed certificate with this CA's name and key, signed by the
// previous.
type CA struct {
	pair           *Pair
	bridge, former *x509.Certificate
	// source names the Secret that the CA was taken from, if any. See KeptCA.
	source string
}

// ReadCA reads what Data wrote, or a ca.crt and ca.key of anyone's. It returns nil if they cannot sign.
func ReadCA(data map[string][]byte) *CA {
	pair, err := Parse(data[naming.KeyCACertificate], data[naming.KeyCAKey])
	if err != nil || !pair.IsCA() {
		return nil
	}
	a := &CA{pair: pair, source: readSource(data[keySource], pair)}
	var der []byte
	for block, rest := pem.Decode(data[keyOverlap]); block != nil; block, rest = pem.Decode(rest) {
		der = append(der, block.Bytes...)
	}
	// If a person has replaced the certificate and key, the overlap that is still in the Secret belongs to another CA.
	if overlap, err := x509.ParseCertificates(der); err == nil && len(overlap) == 2 && sameCA(overlap[0], pair.leaf) {
		a.bridge, a.former = overlap[0], overlap[1]
	}
	return a
}

// Data is the content of the CA's Secret.
func (a *CA) Data() map[string][]byte {
	data := map[string][]byte{naming.KeyCACertificate: a.pair.CertificatePEM, naming.KeyCAKey: a.pair.KeyPEM}
	if a.bridge != nil {
		data[keyOverlap] = slices.Concat(encodeCertificate(a.bridge.Raw), encodeCertificate(a.former.Raw))
	}
	if a.source != "" {
		data[keySource] = []byte(a.source + " " + fingerprint(a.pair))
	}
	return data
}

func sameCA(a, b *x509.Certificate) bool {
	return bytes.Equal(a.RawSubject, b.RawSubject) && bytes.Equal(a.RawSubjectPublicKeyInfo, b.RawSubjectPublicKeyInfo)
}

// CurrentCA returns the CA to use now. stored is from the CA's Secret, where a person may have put their own, and copied
// is a copy of the one last used. Either may be nil.
func CurrentCA(stored, copied *CA, name string, now time.Time) (*CA, error) {
	a := stored
	switch {
	case stored == nil && copied == nil:
		pair, err := NewCA(name, now)
		return &CA{pair: pair}, err
	case stored == nil, SuppliedCAIsTooOld(stored, copied, now):
		a = copied
	case copied == nil || stored.bridge != nil:
	case sameCA(stored.pair.leaf, copied.pair.leaf):
		a = &CA{pair: stored.pair, bridge: copied.bridge, former: copied.former}
	default:
		return copied.handOver(stored.pair, now)
	}
	if now.Before(a.pair.RenewAt()) {
		return a, nil
	}
	if a.pair.leaf.MaxPathLenZero {
		// This CA may not sign another CA, so clients would refuse a bridge. Only keeping the key keeps them working.
		pair, err := a.pair.Extend(now)
		return &CA{pair: pair}, err
	}
	next, err := NewCA(name, now)
	if err != nil {
		return nil, err
	}
	return a.handOver(next, now)
}

// SuppliedCAIsTooOld reports whether a person has supplied a CA that is due for rotation already. It is not used: it would be
// replaced at once, and clients could verify neither it nor its successor.
func SuppliedCAIsTooOld(stored, copied *CA, now time.Time) bool {
	return stored != nil && copied != nil && stored.bridge == nil && !sameCA(stored.pair.leaf, copied.pair.leaf) && !now.Before(stored.pair.RenewAt())
}

func (a *CA) handOver(next *Pair, now time.Time) (*CA, error) {
	former := a.pair.leaf
	template := caTemplate(now)
	template.RawSubject, template.SubjectKeyId, template.AuthorityKeyId = next.leaf.RawSubject, next.leaf.SubjectKeyId, former.SubjectKeyId
	template.MaxPathLen, template.MaxPathLenZero = 0, true
	der, err := x509.CreateCertificate(rand.Reader, template, former, next.key.Public(), a.pair.key)
	if err != nil {
		return nil, err
	}
	bridge, err := x509.ParseCertificate(der)
	return &CA{pair: next, bridge: bridge, former: former}, err
}

// trustsFormerUntil and bridgesUntil are zero without an overlap.
func (a *CA) trustsFormerUntil() time.Time {
	if a.bridge == nil {
		return time.Time{}
	}
	return slices.MinFunc([]time.Time{a.bridge.NotBefore.Add(backdate + formerTrust), a.former.NotAfter}, time.Time.Compare)
}

func (a *CA) bridgesUntil() time.Time {
	if a.bridge == nil || a.former.MaxPathLenZero {
		return time.Time{}
	}
	return slices.MinFunc([]time.Time{a.bridge.NotAfter, a.former.NotAfter}, time.Time.Compare)
}

// Bundle holds the certificates that clients should trust now.
func (a *CA) Bundle(now time.Time) []byte {
	if !now.Before(a.trustsFormerUntil()) {
		return a.pair.CertificatePEM
	}
	return slices.Concat(bytes.TrimSpace(a.pair.CertificatePEM), []byte("\n"), encodeCertificate(a.former.Raw))
}

// Deadlines are the times at which the CA, its bundle or the chain that it serves will change.
func (a *CA) Deadlines() []time.Time {
	return []time.Time{a.pair.RenewAt(), a.trustsFormerUntil(), a.bridgesUntil()}
}

// Serve returns a server's certificate for names, with its chain. It keeps the given one while that is valid and not
// due for renewal.
func (a *CA) Serve(certificatePEM, keyPEM []byte, names []string, now time.Time) (*Pair, error) {
	server, err := Parse(certificatePEM, keyPEM)
	if err != nil || !server.Covers(a.pair, names) || !now.Before(server.RenewAt()) {
		if server, err = a.pair.Issue(names, now); err != nil {
			return nil, err
		}
	}
	chain := encodeCertificate(server.leaf.Raw)
	if now.Before(a.bridgesUntil()) {
		chain = append(chain, encodeCertificate(a.bridge.Raw)...)
	}
	if bytes.Equal(chain, server.CertificatePEM) {
		return server, nil
	}
	return Parse(chain, server.KeyPEM)
}
