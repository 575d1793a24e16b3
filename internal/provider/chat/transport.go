package chat

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"

	"golang.org/x/net/http/httpproxy"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/provider/attempt"
	"github.com/clawrun/clawrun/internal/trust"
)

// transport sends requests to one host, and to no other.
type transport struct {
	client *http.Client
	base   *url.URL
	header http.Header
	// sign is nil unless requests are signed.
	sign signFunc
}

func newTransport(v vendor, extra config.Secret, environ config.Environ) (*transport, *attempt.Error) {
	base, failed := v.base()
	if failed != nil {
		return nil, failed
	}
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"clawrun"}}
	switch {
	case v.key == "":
	case v.keyHeader == "":
		header.Set("Authorization", "Bearer "+v.key.Reveal())
	default:
		header.Set(v.keyHeader, v.key.Reveal())
	}
	if v.api == messagesAPI {
		header.Set("Anthropic-Version", messagesVersion)
	}
	more, err := config.ParseHeaders(extra.Reveal())
	if err != nil {
		return nil, attempt.Fail(attempt.Unavailable, "the list of extra headers %w", err)
	}
	maps.Copy(header, more)
	t := &transport{client: newHTTPClient(environ), base: base, header: header}
	if v.key == "" && more.Get("Authorization")+more.Get("X-Api-Key") == "" {
		t.sign = v.sign
	}
	return t, nil
}

func newHTTPClient(environ config.Environ) *http.Client {
	proxyFor := (&httpproxy.Config{
		HTTPProxy:  cmp.Or(environ.Get("HTTP_PROXY"), environ.Get("http_proxy")),
		HTTPSProxy: cmp.Or(environ.Get("HTTPS_PROXY"), environ.Get("https_proxy")),
		NoProxy:    cmp.Or(environ.Get("NO_PROXY"), environ.Get("no_proxy")),
	}).ProxyFunc()
	transport := trust.Transport(environ.Get("CI_SERVER_TLS_CA_FILE"))
	transport.Proxy = func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) }
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	return &http.Client{
		Transport: transport,
		// A redirect would take the key and the code somewhere that nobody configured.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// address is the base URL without its query, which may hold a key.
func (t *transport) address() string {
	return (&url.URL{Scheme: t.base.Scheme, Host: t.base.Host, Path: t.base.Path}).JoinPath("/").String()
}

// post returns a successful response, or else a *refusal or the error of the connection.
func (t *transport) post(ctx context.Context, path string, body []byte, progress attempt.Progress) (*response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target(t.base, path), bytes.NewReader(body))
	if err != nil {
		return nil, withoutURL(err)
	}
	request.Header, request.Host = t.header.Clone(), cmp.Or(t.header.Get("Host"), request.Host)
	if t.sign != nil {
		if err := t.sign(request, body); err != nil {
			return nil, err
		}
	}
	if progress != nil {
		progress.Sent()
	}
	answered, err := t.client.Do(request) //nolint:bodyclose // The response or readRefusal closes it.
	if untrusted := trust.Refused(err); untrusted != nil {
		return nil, attempt.Fail(attempt.Unavailable, "%w", untrusted)
	}
	if err != nil {
		return nil, withoutURL(err)
	}
	if answered.StatusCode >= http.StatusMultipleChoices {
		return nil, readRefusal(answered)
	}
	return &response{http: answered, progress: progress}, nil
}

// withoutURL drops the address from an error, since its query may hold a key.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
