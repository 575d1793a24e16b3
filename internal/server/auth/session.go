package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/clawrun/clawrun/state"
)

// A session is its expiry and a random name, signed with the token. So it holds on every replica
// and through a redeploy, and ends when the token is rotated. Only a logout is stored.
const (
	cookieName  = "clawrun_session"
	sessionTime = 7 * 24 * time.Hour

	logoutShelf   state.ShelfName = "logouts"
	storePatience                 = 5 * time.Second
)

// WithStore returns a guard that keeps logouts in the store that all replicas share.
func (g Guard) WithStore(store *state.Store) *Guard {
	g.logouts = store.Shelf(logoutShelf)
	return &g
}

// Login gives the browser a session if given is the token. Call it behind [Guard.Open].
func (g *Guard) Login(w http.ResponseWriter, r *http.Request, given string) bool {
	token := g.token()
	if token == "" {
		return true
	}
	if !equal(strings.TrimSpace(given), token) {
		return false
	}
	claim := strconv.FormatInt(time.Now().Add(sessionTime).Unix(), 10) + "-" + strings.ToLower(rand.Text())
	setCookie(w, r, sign(claim, token), int(sessionTime.Seconds()))
	return true
}

// Logout ends the browser's session, for every copy of its cookie.
func (g *Guard) Logout(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), storePatience)
	defer cancel()
	if token := g.token(); token != "" {
		for _, name := range sessions(r, token) {
			if err := g.logouts.Put(ctx, name, []byte("{}")); err != nil {
				return fmt.Errorf("end the session: %w", err)
			}
		}
	}
	setCookie(w, r, "", -1)
	return nil
}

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

func sign(claim, token string) string {
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("clawrun session until " + claim))
	return claim + "." + hex.EncodeToString(mac.Sum(nil))
}

// sessions returns the request's cookies that are signed and have not expired, as their names on the shelf of logouts.
func sessions(r *http.Request, token string) (names []string) {
	for _, cookie := range r.CookiesNamed(cookieName) {
		claim, _, _ := strings.Cut(cookie.Value, ".")
		expiry, _, _ := strings.Cut(claim, "-")
		if until, err := strconv.ParseInt(expiry, 10, 64); err == nil && time.Now().Unix() < until && equal(cookie.Value, sign(claim, token)) {
			names = append(names, claim)
		}
	}
	return names
}

func (g *Guard) hasSession(r *http.Request, token string) (bool, error) {
	ctx, cancel := context.WithTimeout(r.Context(), storePatience)
	defer cancel()
	for _, name := range sessions(r, token) {
		if _, err := g.logouts.Get(ctx, name); errors.Is(err, state.ErrNotFound) {
			return true, nil
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

// PruneLogouts forgets the sessions that have expired by now.
func PruneLogouts(ctx context.Context, store *state.Store) error {
	logouts := store.Shelf(logoutShelf)
	entries, err := logouts.List(ctx)
	for _, entry := range entries {
		if time.Since(entry.Modified) > sessionTime {
			err = errors.Join(err, logouts.Delete(ctx, entry.Name))
		}
	}
	return err
}
