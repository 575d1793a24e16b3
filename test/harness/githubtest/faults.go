package githubtest

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// FaultKind is a way in which a request goes wrong.
type FaultKind int

// The faults.
const (
	// ServerError answers 502 and changes nothing.
	ServerError FaultKind = iota
	// LostReply carries out the request, then drops the connection.
	LostReply
	// SecondaryLimit answers 403 with Retry-After or, if Wait is 0, without it. That means a minute.
	SecondaryLimit
	// PrimaryLimit answers 429 with a spent limit that resets after Wait.
	PrimaryLimit
	// TooQuickly answers 422, as GitHub's limit on creating content can. That means a minute.
	TooQuickly
	// Forbidden answers 403, which is not tried again at once.
	Forbidden
)

// Fault befalls the next request with this method whose path ends in Suffix. An empty field matches all.
type Fault struct {
	Kind           FaultKind
	Method, Suffix string
	Wait           time.Duration
}

// Inject queues faults. Each happens once.
func (a *API) Inject(faults ...Fault) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.faults = append(a.faults, faults...)
}

func (a *API) takeFault(r *http.Request) (Fault, bool) {
	i := slices.IndexFunc(a.faults, func(f Fault) bool {
		return (f.Method == "" || f.Method == r.Method) && strings.HasSuffix(r.URL.Path, f.Suffix)
	})
	if i < 0 {
		return Fault{}, false
	}
	fault := a.faults[i]
	a.faults = slices.Delete(a.faults, i, i+1)
	return fault, true
}

func (a *API) refuse(w http.ResponseWriter, fault Fault) {
	wait := fault.Wait
	if wait == 0 {
		wait = time.Minute
	}
	switch fault.Kind {
	case SecondaryLimit:
		if fault.Wait > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(int(wait.Seconds())))
		}
		reply(w, http.StatusForbidden, errorJSON{
			Message: "You have exceeded a secondary rate limit.", Documentation: "/rest/overview#secondary-rate-limits",
		})
	case PrimaryLimit:
		w.Header().Set("X-RateLimit-Remaining", "0")
		w.Header().Set("X-RateLimit-Reset", strconv.FormatInt(a.now().Add(wait).Unix(), 10))
		fail(w, http.StatusTooManyRequests, "API rate limit exceeded")
	case TooQuickly:
		invalid(w, "was submitted too quickly")
	case Forbidden:
		fail(w, http.StatusForbidden, "Forbidden")
		return
	default:
		http.Error(w, "<html>Bad Gateway</html>", http.StatusBadGateway)
		return
	}
	a.quietUntil = a.now().Add(wait)
}

// Deny answers every request with 401 or 403, until it is called with zero. That also ends [API.ReadOnly].
func (a *API) Deny(status int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.denial, a.readOnly = status, false
}

// Requests returns the method and the path of each request so far.
func (a *API) Requests() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}
