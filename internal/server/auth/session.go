package auth

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// A session is its expiry, signed with the token. So it needs no state, holds on every
// replica and through a redeploy, and ends when the token is rotated.
const (
	cookieName  = "clawrun_session"
	sessionTime = 7 * 24 * time.Hour
)

// Login gives the browser a session if given is the token. Call it behind [Guard.Open].
func (g *Guard) Login(w http.ResponseWriter, r *http.Request, given string) bool {
	token := g.token()
	if token == "" {
		return true
	}
	if !equal(strings.TrimSpace(given), token) {
		return false
	}
	setCookie(w, r, sign(strconv.FormatInt(time.Now().Add(sessionTime).Unix(), 10), token), int(sessionTime.Seconds()))
	return true
}

// Logout makes the browser forget its session.
func (g *Guard) Logout(w http.ResponseWriter, r *http.Request) { setCookie(w, r, "", -1) }

// LocalPath returns next if it is a path on this server, and "/" otherwise.
func LocalPath(next string) string {
	parsed, err := url.Parse(next)
	if err != nil || parsed.Host != "" || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") ||
		strings.Contains(next, `\`) || strings.ContainsFunc(next, unicode.IsControl) {
		return "/"
	}
	return next
}

func setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode,
		// TLS ends at a proxy, so the browser's own word is the best sign of it.
		Secure: strings.HasPrefix(r.Header.Get("Origin"), "https://") || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

func sign(expiry, token string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("clawrun session until " + expiry))
	return expiry + "." + hex.EncodeToString(mac.Sum(nil))
}

func hasSession(r *http.Request, token string) bool {
	for _, cookie := range r.CookiesNamed(cookieName) {
		expiry, _, _ := strings.Cut(cookie.Value, ".")
		if until, err := strconv.ParseInt(expiry, 10, 64); err == nil && time.Now().Unix() < until && equal(cookie.Value, sign(expiry, token)) {
			return true
		}
	}
	return false
}
