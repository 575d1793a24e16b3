// Package auth decides who may talk to the server.
//
// With a token, a request needs it, as a bearer token or through a login. Without one the
// server is on loopback, where the danger is a web page in the user's own browser: it can
// send a request across sites, or have its own name resolve to this machine (rebinding).
package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/state"
)

// LoginPath is where a browser without a session is sent, with the page it wanted in ?next=.
const LoginPath = "/login"

// Guard is the server's middleware.
type Guard struct {
	settings *config.Live
	origins  *http.CrossOriginProtection
	// logouts names the sessions that were ended before their time.
	logouts state.Shelf
}

// New refuses settings that would open the server to a network with no token. Call [Guard.WithStore] before serving.
func New(settings *config.Live) (*Guard, error) {
	server := settings.Current().Server
	host, _, err := SplitListen(server.Listen)
	if err != nil {
		return nil, err
	}
	if server.APIToken == "" && !isLoopback(host) {
		return nil, config.Invalid("CLAWPATCH_LISTEN is %q, which other machines can reach, and anyone there could spend your "+
			"reviewer's budget and read your code; set CLAWPATCH_API_TOKEN, or listen on 127.0.0.1", server.Listen)
	}
	return &Guard{settings: settings, origins: http.NewCrossOriginProtection()}, nil
}

// SplitListen splits the value of CLAWPATCH_LISTEN. A bare port is on loopback.
func SplitListen(listen string) (host, port string, err error) {
	if !strings.Contains(listen, ":") {
		listen = "127.0.0.1:" + listen
	}
	if host, port, err = net.SplitHostPort(listen); err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return "", "", config.Invalid("CLAWPATCH_LISTEN takes host:port, such as 127.0.0.1:8080 or 0.0.0.0:8080")
	}
	return host, port, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

// NeedsLogin reports whether the server has a token.
func (g *Guard) NeedsLogin() bool { return g.token() != "" }

func (g *Guard) token() string { return g.settings.Current().Server.APIToken.Reveal() }

// API lets through the requests that pass [Guard.Open] and bring the token or a session. Others get 401.
func (g *Guard) API(next http.Handler) http.Handler { return g.require(next, unauthorized) }

// Pages is [Guard.API], except that a browser is asked to log in. One that asks for a page is
// sent to LoginPath, and one that sends a form is answered by loginFirst, if that is not nil.
func (g *Guard) Pages(next, loginFirst http.Handler) http.Handler {
	return g.require(next, func(w http.ResponseWriter, r *http.Request) {
		switch isBrowser := strings.Contains(r.Header.Get("Accept"), "text/html") && bearer(r) == ""; {
		case isBrowser && r.Method == http.MethodGet:
			http.Redirect(w, r, LoginPath+"?next="+url.QueryEscape(r.URL.RequestURI()), http.StatusSeeOther)
		case isBrowser && loginFirst != nil:
			loginFirst.ServeHTTP(w, r)
		default:
			unauthorized(w, r)
		}
	})
}

func (g *Guard) require(next http.Handler, otherwise http.HandlerFunc) http.Handler {
	return g.Open(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch authorized, err := g.authorized(r); {
		case err != nil:
			refuse(w, http.StatusServiceUnavailable, "unavailable", "the session cannot be checked while the server's state is out of reach; try again")
		case authorized:
			next.ServeHTTP(w, r)
		default:
			otherwise(w, r)
		}
	}))
}

func unauthorized(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="clawrun"`)
	refuse(w, http.StatusUnauthorized, "unauthorized", "send the value of CLAWPATCH_API_TOKEN as Authorization: Bearer <token>")
}

// Open asks for no token, so it is for the login page and its style sheet. It refuses an
// unknown host name and a change asked for by another site, and sets the headers that keep
// a page from loading anything from elsewhere, running inline code or being framed.
func (g *Guard) Open(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		switch {
		case !g.knowsHost(r.Host):
			refuse(w, http.StatusForbidden, "unknown-host", "this server does not answer to that host name; add it to CLAWPATCH_ALLOWED_HOSTS")
		case g.origins.Check(r) != nil:
			refuse(w, http.StatusForbidden, "cross-site", "a page of another site may not change anything here")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// knowsHost accepts any name if there is a token and no list, since a rebound name has neither token nor cookie.
func (g *Guard) knowsHost(header string) bool {
	server := g.settings.Current().Server
	host := hostName(header)
	return isLoopback(host) || server.APIToken != "" && len(server.AllowedHosts) == 0 ||
		slices.ContainsFunc(server.AllowedHosts, func(allowed string) bool { return hostName(allowed) == host })
}

func hostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

func (g *Guard) authorized(r *http.Request) (bool, error) {
	token := g.token()
	if token == "" {
		return true, nil
	}
	if given := bearer(r); given != "" {
		return equal(given, token), nil
	}
	return g.hasSession(r, token)
}

func bearer(r *http.Request) string {
	if scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(given)
	}
	return ""
}

// equal compares digests, so that its time tells nothing, not even the length.
func equal(a, b string) bool {
	digestA, digestB := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(digestA[:], digestB[:]) == 1
}

func refuse(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(struct { // The client may have gone.
		Code    string `json:"code"`
		Message string `json:"error"`
	}{code, message})
}
