// Package trust lets HTTP clients reach servers whose certificates come from a private authority.
package trust

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
)

// ErrUntrusted matches the errors of [Refused].
var ErrUntrusted = errors.New("the server's certificate is not trusted")

// Transport returns a transport that trusts the system's authorities, and those in the PEM file, if one is named.
func Transport(authorityFile string) *http.Transport {
	transport := &http.Transport{}
	if standard, ok := http.DefaultTransport.(*http.Transport); ok {
		transport = standard.Clone()
	}
	// A job's container may lack the file that its runner names. That matters only if a certificate then fails.
	if authorities, err := os.ReadFile(authorityFile); err == nil {
		if roots, err := x509.SystemCertPool(); err == nil && roots.AppendCertsFromPEM(authorities) {
			transport.TLSClientConfig = &tls.Config{RootCAs: roots}
		}
	}
	return transport
}

// Refused says what to do if err is about a server's certificate, which no retry will change. Else it returns nil.
func Refused(err error) error {
	if failed, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%w; for a private authority, name its PEM file in SSL_CERT_FILE (on macOS, add it to the keychain): %w", ErrUntrusted, failed.Err)
	}
	return nil
}
