package pki

import (
	"bytes"
	"crypto/x509"
	"maps"
	"strings"
	"testing"
	"time"
)

const day = 24 * time.Hour

// foreignCA is a root of another operator's. With like, it is a renewal of that one.
func foreignCA(t *testing.T, like *Pair, now time.Time, lifetime time.Duration, signsCAs bool) *Pair {
	t.Helper()
	var err error
	if like == nil {
		if like, err = NewCA("old", now); err != nil {
			t.Fatal(err)
		}
	}
	template := &x509.Certificate{
		RawSubject: like.leaf.RawSubject, NotBefore: now, NotAfter: now.Add(lifetime), KeyUsage: x509.KeyUsageCertSign,
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: !signsCAs,
	}
	pair, err := sign(template, like.key, template, like.key)
	if err != nil {
		t.Fatal(err)
	}
	return pair
}

func keepFrom(t *testing.T, supplied *Pair, stored, copied *CA, now time.Time) *CA {
	t.Helper()
	a, err := KeptCA("old-ca", supplied, stored, copied, now)
	if err != nil {
		t.Fatal(err)
	}
	if a = ReadCA(a.Data()); !a.IsFrom("old-ca") {
		t.Fatal("the CA has forgotten its source")
	}
	return a
}

func TestAKeptCAOutlastsItsRenewalsAndItsSecret(t *testing.T) {
	for _, signsCAs := range []bool{true, false} {
		for _, age := range []time.Duration{day, 80 * day} {
			old := foreignCA(t, nil, epoch, 90*day, signsCAs)
			var kept *CA
			server := &Pair{}
			step := func(supplied *Pair, at time.Duration, trusted []byte) {
				t.Helper()
				now := epoch.Add(at)
				kept = keepFrom(t, supplied, kept, kept, now)
				server = serve(t, kept, server, now)
				if !accepts(t, kept.Bundle(now), server, now) || trusted != nil && !accepts(t, trusted, server, now) {
					t.Errorf("taken at %v, and refused at %v", age, at)
				}
				if again := keepFrom(t, supplied, kept, kept, now); !maps.EqualFunc(again.Data(), kept.Data(), bytes.Equal) {
					t.Errorf("taken at %v, and still changing at %v", age, at)
				}
			}
			step(old, age, old.CertificatePEM)
			renewed := foreignCA(t, old, epoch.Add(83*day), 90*day, signsCAs)
			step(renewed, 84*day, old.CertificatePEM)
			step(renewed, 120*day, renewed.CertificatePEM)
			step(nil, 170*day, renewed.CertificatePEM)
			step(nil, 8*year, kept.Bundle(epoch.Add(170*day)))
			if !sameCA(kept.pair.leaf, old.leaf) {
				t.Error("the CA was rotated")
			}
		}
	}
}

func TestAKeptCAReplacesAnotherWithAnOverlap(t *testing.T) {
	own, now := keep(t, nil, nil, epoch), epoch.Add(80*day)
	old := foreignCA(t, nil, epoch, 90*day, true)
	kept := keepFrom(t, old, own, own, now)
	server := serve(t, kept, &Pair{}, now)
	if !accepts(t, own.Bundle(now), server, now) || !accepts(t, old.CertificatePEM, server, now) {
		t.Error("a client of either CA must be able to connect")
	}

	edited := kept.Data()
	maps.Copy(edited, keep(t, nil, nil, now).Data())
	if stored := ReadCA(edited); stored.IsFrom("old-ca") || !sameCA(keepFrom(t, nil, stored, kept, now).pair.leaf, old.leaf) {
		t.Error("another CA in Howdah's Secret passes for the kept one")
	}
}

func TestReadRootCA(t *testing.T) {
	root, other := foreignCA(t, nil, epoch, year, true), foreignCA(t, nil, epoch, year, true)
	leaf, err := root.Issue(testNames, epoch)
	if err != nil {
		t.Fatal(err)
	}
	template := caTemplate(epoch)
	template.RawSubject = other.leaf.RawSubject
	intermediate, err := sign(template, other.key, root.leaf, root.key)
	if err != nil {
		t.Fatal(err)
	}
	template.KeyUsage = x509.KeyUsageDigitalSignature
	signsNone, err := sign(template, other.key, template, other.key)
	if err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		data map[string][]byte
		want string
	}{
		{map[string][]byte{"ca.crt": root.CertificatePEM, "ca.key": root.KeyPEM}, ""},
		{map[string][]byte{"root.crt": root.CertificatePEM, "root.key": root.KeyPEM}, ""},
		{map[string][]byte{"ca.crt": root.CertificatePEM, "tls.crt": root.CertificatePEM, "tls.key": root.KeyPEM}, ""},
		{map[string][]byte{"ca.crt": root.CertificatePEM}, "has no ca.key"},
		{map[string][]byte{"ca.crt": root.CertificatePEM, "ca.key": other.KeyPEM}, "its key in ca.key"},
		{map[string][]byte{"tls.crt": leaf.CertificatePEM, "tls.key": leaf.KeyPEM}, "is no CA"},
		{map[string][]byte{"ca.crt": signsNone.CertificatePEM, "ca.key": signsNone.KeyPEM}, "keyCertSign"},
		{map[string][]byte{"tls.crt": intermediate.CertificatePEM, "tls.key": intermediate.KeyPEM}, "intermediate"},
	} {
		pair, err := ReadRootCA(tc.data)
		if tc.want == "" && (err != nil || !sameCA(pair.leaf, root.leaf)) || tc.want != "" && (err == nil || !strings.Contains(err.Error(), tc.want)) {
			t.Errorf("got the error %v, want %q", err, tc.want)
		}
	}
}
