// Package npm checks a reviewer's claim that a version of an npm package is unpublished.
// Models make that claim about every version that is newer than they are.
package npm

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/clawrun/clawrun/internal/answer"
)

const (
	publicRegistry   = "https://registry.npmjs.org"
	lookupTimeout    = 5 * time.Second
	maxManifestBytes = 4 << 20
)

// Verifier asks one registry. It is safe for concurrent use.
type Verifier struct {
	registry string
	client   *http.Client

	mutex sync.Mutex
	// published holds only what the registry confirmed, so that a failure is tried again.
	published map[release]bool
}

// NewVerifier returns a Verifier for the registry at registryURL, or npm's own if that is empty.
func NewVerifier(registryURL string) *Verifier {
	return &Verifier{
		registry: strings.TrimRight(cmp.Or(registryURL, publicRegistry), "/"),
		client: &http.Client{
			Timeout: lookupTimeout,
			// Only the registry that the operator named may answer.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		published: map[release]bool{},
	}
}

// Refutes reports whether the finding's whole claim is that one npm version is
// unpublished, and the registry has that version. Any doubt or failure gives false.
func (v *Verifier) Refutes(ctx context.Context, finding answer.Finding) (reason string, refuted bool) {
	claimed, ok := unpublishedClaim(finding)
	if !ok || !v.has(ctx, claimed) {
		return "", false
	}
	return fmt.Sprintf("%s@%s is published in the npm registry", claimed.Name, claimed.Version), true
}

func (v *Verifier) has(ctx context.Context, wanted release) bool {
	v.mutex.Lock()
	known := v.published[wanted]
	v.mutex.Unlock()
	if !known && v.lookUp(ctx, wanted) {
		v.mutex.Lock()
		v.published[wanted], known = true, true
		v.mutex.Unlock()
	}
	return known
}

// lookUp trusts only a manifest that names the release: a proxy may answer 200 to anything.
func (v *Verifier) lookUp(ctx context.Context, wanted release) bool {
	address := v.registry + "/" + url.PathEscape(wanted.Name) + "/" + url.PathEscape(wanted.Version)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return false
	}
	request.Header.Set("Accept", "application/json")
	response, err := v.client.Do(request)
	if err != nil {
		return false
	}
	defer func() { _ = response.Body.Close() }()
	var manifest release
	return response.StatusCode == http.StatusOK &&
		json.NewDecoder(io.LimitReader(response.Body, maxManifestBytes)).Decode(&manifest) == nil &&
		manifest == wanted
}
