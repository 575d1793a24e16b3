package forge

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/internal/trust"
)

const (
	requestTimeout = 30 * time.Second
	maxErrorBytes  = 300
	// maxListEntries bounds one list.
	maxListEntries = 10_000
)

// NewHTTPClient returns a client that follows no redirect, since the token would go along.
// It also trusts the authorities in the PEM file, if one is named.
func NewHTTPClient(authorityFile string) *http.Client {
	client := &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if authorityFile != "" {
		client.Transport = trust.Transport(authorityFile)
	}
	return client
}

// CheckCertificate fails only if an https address has a certificate that is not trusted. It sends no token.
func CheckCertificate(ctx context.Context, address, authorityFile string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, address, nil)
	if err != nil || request.URL.Scheme != "https" {
		return nil
	}
	response, err := NewHTTPClient(authorityFile).Do(request)
	if err == nil {
		_ = response.Body.Close()
	}
	return trust.Refused(err)
}

// Service words the refusals of a forge whose HTTP statuses have their usual meanings.
type Service struct {
	// Name is the forge's. TokenVariable and URLVariable are the settings to check.
	Name, TokenVariable, URLVariable string
	// Needs says what the token must be allowed.
	Needs string
}

// Refusal returns the error for an HTTP status. said is the forge's own message, without the token.
func (s Service) Refusal(status int, header http.Header, said string) error {
	failure := &Error{Message: strings.TrimSpace(fmt.Sprintf("%s answered %d %s", s.Name, status, text.Clip(text.OneLine(said), maxErrorBytes)))}
	switch {
	case status == http.StatusTooManyRequests:
		seconds, err := strconv.ParseUint(header.Get("Retry-After"), 10, 31)
		if err != nil {
			return &RateLimitError{Forge: s.Name, Message: failure.Message}
		}
		return &RateLimitError{Forge: s.Name, Message: failure.Message, Wait: time.Duration(seconds) * time.Second, WaitKnown: true}
	case status == http.StatusUnauthorized:
		failure.Kind = ErrUnauthorized
		failure.Message += ": check that " + s.TokenVariable + " is set to a token that has not expired"
	case status == http.StatusForbidden:
		failure.Kind = ErrForbidden
		failure.Message += ": " + s.TokenVariable + " needs " + s.Needs
	case status == http.StatusNotFound:
		failure.Kind = ErrNotFound
		failure.Message += ": check the repository, " + s.URLVariable + ", and that the token has access to the repository"
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity:
		failure.Kind = ErrRejected
	case status == http.StatusConflict, status >= http.StatusInternalServerError:
		failure.Kind = ErrUnavailable
	case status < http.StatusBadRequest:
		failure.Message += ": a redirect is not followed; check the repository's name and " + s.URLVariable
	}
	return failure
}

// AllPages collects a list whose pages count from 1. fetch returns the number of the next, or 0 after the last.
func AllPages[T any](fetch func(page int) (entries []T, next int, err error)) ([]T, error) {
	var all []T
	for page := 1; len(all) < maxListEntries; {
		entries, next, err := fetch(page)
		if err != nil {
			return nil, err
		}
		// A page may be empty where the forge hides entries after it has counted them.
		all = append(all, entries...)
		if next <= page || next > maxListEntries {
			return all, nil
		}
		page = next
	}
	return nil, fmt.Errorf("the list is longer than the limit of %d entries", maxListEntries)
}

// SplitRepository splits owner/name. With subgroups, the owner may hold slashes.
// ok is false unless every part can stand in a request's path as it is.
func SplitRepository(repository string, subgroups bool) (owner, name string, ok bool) {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_."
	parts := strings.Split(repository, "/")
	ok = len(parts) == 2 || subgroups && len(parts) > 2
	for _, part := range parts {
		ok = ok && part != "" && part != "." && part != ".." && strings.Trim(part, allowed) == ""
	}
	return strings.Join(parts[:len(parts)-1], "/"), parts[len(parts)-1], ok
}
