// Package pki issues and checks the certificates that PostgreSQL and its clients present.
package pki

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"slices"
	"time"
)

const (
	caLifetime     = 10 * 365 * 24 * time.Hour
	serverLifetime = 365 * 24 * time.Hour
	// backdate lets a client whose clock is behind accept a new certificate.
	backdate = time.Hour
	// organization is in the name of every CA that Howdah makes.
	organization = "Howdah"
)

// Pair is a certificate, perhaps followed by its chain, with its private key.
type Pair struct {
	CertificatePEM, KeyPEM []byte

	leaf *x509.Certificate
	top  []byte
	key  crypto.Signer
}

// Parse reads a pair, and checks that the key is the certificate's.
func Parse(certificatePEM, keyPEM []byte) (*Pair, error) {
	parsed, err := tls.X509KeyPair(certificatePEM, keyPEM)
	if err != nil {
		return nil, err
	}
	key, ok := parsed.PrivateKey.(crypto.Signer)
	if !ok {
		return nil, errors.New("the key cannot sign")
	}
	top := parsed.Certificate[len(parsed.Certificate)-1]
	return &Pair{CertificatePEM: certificatePEM, KeyPEM: keyPEM, leaf: parsed.Leaf, top: top, key: key}, nil
}

// IsCA reports whether the pair can issue certificates.
func (p *Pair) IsCA() bool {
	return p.leaf.IsCA && (p.leaf.KeyUsage == 0 || p.leaf.KeyUsage&x509.KeyUsageCertSign != 0)
}

// Expiry is when clients stop accepting the certificate.
func (p *Pair) Expiry() time.Time { return p.leaf.NotAfter }

// RenewAt is when to renew the certificate. It leaves a third of its lifetime, in case the operator is down.
func (p *Pair) RenewAt() time.Time {
	return p.leaf.NotAfter.Add(-p.leaf.NotAfter.Sub(p.leaf.NotBefore) / 3)
}

// TopPEM is the last certificate of the chain.
func (p *Pair) TopPEM() []byte { return encodeCertificate(p.top) }

func encodeCertificate(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

// Covers reports whether the certificate was issued by ca for exactly these names.
func (p *Pair) Covers(ca *Pair, names []string) bool {
	hosts, addresses := splitNames(names)
	return slices.Equal(p.leaf.DNSNames, hosts) && slices.EqualFunc(p.leaf.IPAddresses, addresses, net.IP.Equal) &&
		bytes.Equal(p.leaf.RawIssuer, ca.leaf.RawSubject) && p.leaf.CheckSignatureFrom(ca.leaf) == nil
}

// Serves reports whether a client that connects to name would accept the certificate for it.
func (p *Pair) Serves(name string) bool { return p.leaf.VerifyHostname(name) == nil }

// ServiceNames lists every way to write the name of a Service.
func ServiceNames(service, namespace, domain string) []string {
	local := service + "." + namespace
	return []string{service, local, local + ".svc", local + ".svc." + domain}
}

func splitNames(names []string) (hosts []string, addresses []net.IP) {
	for _, name := range names {
		if address := net.ParseIP(name); address != nil {
			addresses = append(addresses, address)
		} else {
			hosts = append(hosts, name)
		}
	}
	return hosts, addresses
}

// NewCA makes a self-signed certificate authority.
func NewCA(name string, now time.Time) (*Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := caTemplate(now)
	// Some clients look a CA up by name alone, and must not mistake it for its predecessor.
	template.Subject = pkix.Name{Organization: []string{organization}, CommonName: name, SerialNumber: rand.Text()}
	return sign(template, key, template, key)
}

// Extend renews a CA's certificate. Its name and key stay, so clients that hold the old certificate accept what the new
// one issues, until the old one expires.
func (p *Pair) Extend(now time.Time) (*Pair, error) {
	template := caTemplate(now)
	template.RawSubject, template.SubjectKeyId = p.leaf.RawSubject, p.leaf.SubjectKeyId
	return sign(template, p.key, template, p.key)
}

// Issue makes a server certificate for host names and IP addresses, of which there is at least one.
func (p *Pair) Issue(names []string, now time.Time) (*Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	hosts, addresses := splitNames(names)
	return sign(&x509.Certificate{
		Subject:     pkix.Name{CommonName: names[0]},
		DNSNames:    hosts,
		IPAddresses: addresses,
		NotBefore:   now.Add(-backdate),
		NotAfter:    now.Add(serverLifetime),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, key, p.leaf, p.key)
}

func caTemplate(now time.Time) *x509.Certificate {
	return &x509.Certificate{
		NotBefore:             now.Add(-backdate),
		NotAfter:              now.Add(caLifetime),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		IsCA:                  true,
		BasicConstraintsValid: true,
		MaxPathLen:            1, // for the bridge to its successor
	}
}

func sign(template *x509.Certificate, key crypto.Signer, issuer *x509.Certificate, issuerKey crypto.Signer) (*Pair, error) {
	certificate, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return Parse(encodeCertificate(certificate), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
}
