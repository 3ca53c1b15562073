package pgbackrest

import (
	"regexp"
	"strings"
)

// CertificateError says that the certificate of a repository's server was refused, so nothing is known of what it holds.
type CertificateError struct{ Cause, Remedy string }

func (e *CertificateError) Error() string { return e.Cause + ". " + e.Remedy }

// certificateError finds such a refusal in pgBackRest's output. Its class, CryptoError, is also that of a wrong passphrase.
func certificateError(output string) *CertificateError {
	const putCA = "Put the server's CA in the repository's Secret as ca.crt, or name its key in secretKeys.caCertificate " +
		"(gcs takes only public authorities)"
	unverified := regexp.MustCompile(`unable to verify certificate presented by '[^']*': \[(\d+)\] ([\w -]+)`).FindStringSubmatch(output)
	misnamed := regexp.MustCompile(`unable to find hostname '([^']*)' in certificate`).FindStringSubmatch(output)
	switch {
	case unverified != nil:
		cause := "the server's certificate is not trusted (" + strings.TrimSpace(unverified[2]) + ")"
		const notYetValid, expired = "9", "10" // OpenSSL's codes
		if code := unverified[1]; code == notYetValid || code == expired {
			return &CertificateError{cause, "Renew the server's certificate or its CA's, or correct the node's clock"}
		}
		return &CertificateError{cause, putCA}
	case misnamed != nil:
		return &CertificateError{
			"the server's certificate is for another name than " + misnamed[1],
			"Set the repository's endpoint to a name that the certificate has, or give the server a certificate for this one",
		}
	case strings.Contains(output, "unable to set user-defined CA certificate location"):
		return &CertificateError{"the CA for the server's certificate cannot be read as PEM", putCA}
	}
	return nil
}
