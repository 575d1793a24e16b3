package auth

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/state"
)

const (
	token     = "made-up-token"
	withToken = "CLAWPATCH_API_TOKEN=" + token
)

func newGuard(t *testing.T, environ string) (*Guard, error) {
	t.Helper()
	settings, _, err := config.LoadLive(strings.Fields(environ), config.Flags{})
	if err != nil {
		t.Fatal(err)
	}
	return New(settings)
}

func TestOnlyLoopbackMayGoWithoutAToken(t *testing.T) {
	for environ, want := range map[string]bool{
		"CLAWPATCH_LISTEN=8080": true, "CLAWPATCH_LISTEN=localhost:1": true, "CLAWPATCH_LISTEN=[::1]:1": true,
		"CLAWPATCH_LISTEN=:8080": false, "CLAWPATCH_LISTEN=0.0.0.0:1": false, "CLAWPATCH_LISTEN=review.example:1": false,
		"CLAWPATCH_LISTEN=:8080 " + withToken: true, "CLAWPATCH_LISTEN=:99999 " + withToken: false,
	} {
		if _, err := newGuard(t, environ); (err == nil) != want {
			t.Errorf("%s: got %v, want it accepted: %v", environ, err, want)
		}
	}
}

func TestWhoIsLetThrough(t *testing.T) {
	cookie := func(left time.Duration, key string) string {
		return "Cookie: " + cookieName + "=" + sign(strconv.FormatInt(time.Now().Add(left).Unix(), 10), key)
	}
	store, err := state.Open(t.Context(), state.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	const listed = withToken + " CLAWPATCH_ALLOWED_HOSTS=review.example"
	const bearer = "Authorization: Bearer " + token
	for _, c := range []struct {
		name, environ, request string
		headers                []string
		want                   int
	}{
		{"loopback with no token", "", "GET localhost:8080", nil, 200},
		{"another name with no token", "", "GET other.example", nil, 403},
		{"a change from another site", "", "POST localhost", []string{"Sec-Fetch-Site: cross-site"}, 403},
		{"a change from another origin", "", "POST localhost", []string{"Origin: http://other.example"}, 403},
		{"a change from our own page", "", "POST localhost", []string{"Sec-Fetch-Site: same-origin"}, 200},
		{"no credentials", withToken, "GET localhost", nil, 401},
		{"the token, under any name", withToken, "GET other.example", []string{bearer}, 200},
		{"the token, loosely typed", withToken, "GET localhost", []string{"Authorization: bearer  " + token + " "}, 200},
		{"a part of the token", withToken, "GET localhost", []string{"Authorization: Bearer made-up"}, 401},
		{"the token under another scheme", withToken, "GET localhost", []string{"Authorization: Basic " + token}, 401},
		{"a listed name", listed, "GET Review.Example.:443", []string{bearer}, 200},
		{"a name that is not listed", listed, "GET other.example", []string{bearer}, 403},
		{"a session", withToken, "GET localhost", []string{cookie(time.Hour, token)}, 200},
		{"an expired session", withToken, "GET localhost", []string{cookie(-time.Second, token)}, 401},
		{"a session of an older token", withToken, "GET localhost", []string{cookie(time.Hour, "older")}, 401},
		{"a session and a wrong token", withToken, "GET localhost", []string{cookie(time.Hour, token), "Authorization: Bearer x"}, 401},
		{"a session, from another site", withToken, "POST localhost", []string{cookie(time.Hour, token), "Sec-Fetch-Site: cross-site"}, 403},
		{"a program that wants HTML", withToken, "GET localhost", []string{"Accept: text/html", "Authorization: Bearer x"}, 401},
		{"a browser with no session", withToken, "GET localhost", []string{"Accept: text/html"}, 303},
	} {
		guard, err := newGuard(t, c.environ)
		if err != nil {
			t.Fatal(err)
		}
		method, host, _ := strings.Cut(c.request, " ")
		request, response := httptest.NewRequest(method, "http://"+host+"/", nil), httptest.NewRecorder()
		for _, header := range c.headers {
			name, value, _ := strings.Cut(header, ": ")
			request.Header.Set(name, value)
		}
		guard.WithStore(store).Pages(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), nil).ServeHTTP(response, request)
		if response.Code != c.want {
			t.Errorf("%s: got %d, want %d", c.name, response.Code, c.want)
		}
	}
}

func TestALoginLeadsOnlyToThisServer(t *testing.T) {
	for next, want := range map[string]string{
		"/runs/1?page=2#f": "/runs/1?page=2#f", "": "/", "runs": "/", "//other.example": "/",
		"https://other.example/": "/", `/\other.example`: "/", "/\t/other.example": "/",
	} {
		if got := LocalPath(next); got != want {
			t.Errorf("%q: got %q, want %q", next, got, want)
		}
	}
}
