package pki

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"
)

// keySource holds the name of the Secret that a CA was taken from, and the fingerprint of the CA's key. The fingerprint
// voids the name once another CA is in the same Secret.
const keySource = "source"

func fingerprint(pair *Pair) string {
	return fmt.Sprintf("%x", sha256.Sum256(pair.leaf.RawSubjectPublicKeyInfo))
}

func readSource(value []byte, pair *Pair) string {
	if name, of, _ := strings.Cut(string(value), " "); of == fingerprint(pair) {
		return name
	}
	return ""
}

// IsFrom reports whether KeptCA took the CA from that Secret. The CA may be nil.
func (a *CA) IsFrom(source string) bool { return a != nil && a.source == source }

// ReadRootCA reads a CA from the keys that CloudNativePG, Crunchy or cert-manager use. An error is written to follow the
// Secret's name, and quotes no key.
func ReadRootCA(data map[string][]byte) (*Pair, error) {
	for _, base := range []string{"ca", "root", "tls"} {
		certificate, key := base+".crt", base+".key"
		if len(data[key]) == 0 {
			continue
		}
		pair, err := Parse(data[certificate], data[key])
		switch {
		case err != nil:
			return nil, fmt.Errorf("must hold a certificate in %s and its key in %s: %w", certificate, key, err)
		case !pair.IsCA():
			return nil, fmt.Errorf("has a certificate in %s that is no CA, or whose key usage lacks keyCertSign", certificate)
		case !bytes.Equal(pair.leaf.RawIssuer, pair.leaf.RawSubject):
			return nil, fmt.Errorf("has an intermediate CA in %s, which Howdah cannot renew", certificate)
		}
		return pair, nil
	}
	return nil, errors.New("has no ca.key, root.key or tls.key")
}

// KeptCA is CurrentCA for a CA that clients already trust. supplied is what the Secret named source holds now. It may be nil
// if stored or copied is from that Secret.
//
// The CA is extended and never rotated. CloudNativePG's lasts 90 days and is renewed with the same key, so its clients
// would outlive any bridge.
func KeptCA(source string, supplied *Pair, stored, copied *CA, now time.Time) (*CA, error) {
	last := cmp.Or(stored, copied)
	if !stored.IsFrom(source) && copied.IsFrom(source) {
		last = copied
	}
	next := &CA{pair: supplied}
	switch {
	case last == nil:
	case supplied == nil:
		*next = *last
	case sameCA(last.pair.leaf, supplied.leaf):
		*next = *last
		if supplied.Expiry().After(last.pair.Expiry()) {
			next.pair = supplied
		}
	default:
		var err error
		if next, err = last.handOver(supplied, now); err != nil {
			return nil, err
		}
	}
	next.source = source
	if now.Before(next.pair.RenewAt()) {
		return next, nil
	}
	extended, err := next.pair.Extend(now)
	if err != nil {
		return nil, err
	}
	next.pair = extended
	return next, nil
}
