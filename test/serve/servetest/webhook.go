package servetest

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"time"

	"github.com/clawrun/clawrun/test/harness/githubtest"
)

// WebhookSecret is the made-up secret that [Client.Deliver] signs with.
const WebhookSecret = "made-up-webhook-secret"

// PullEvent is a pull_request event about the scripted GitHub's repository.
type PullEvent struct {
	Action, CloneURL, Head, Base string
	Number                       int
	// Second orders events.
	Second int
}

// Payload is the event as GitHub sends it, less what the server does not read.
func (e PullEvent) Payload() string {
	return fmt.Sprintf(`{"action":%q,"number":%d,"pull_request":{"state":"open","draft":false,"updated_at":%q,`+
		`"head":{"sha":%q},"base":{"sha":%q}},"repository":{"full_name":"%s/%s","clone_url":%q},"sender":{"id":1}}`,
		e.Action, e.Number, time.Date(2026, 1, 1, 0, 0, e.Second, 0, time.UTC).Format(time.RFC3339),
		e.Head, e.Base, githubtest.Owner, githubtest.Repo, e.CloneURL)
}

// DeliveryHeaders returns the headers of a delivery that is signed with secret.
func DeliveryHeaders(kind, body, secret string) []string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return []string{"X-GitHub-Event: " + kind, "X-GitHub-Delivery: " + rand.Text(), "X-Hub-Signature-256: sha256=" + hex.EncodeToString(mac.Sum(nil))}
}

// WebhookPath is where deliveries go.
const WebhookPath = "/v1/webhooks/github"

// Deliver sends a signed event.
func (c Client) Deliver(event PullEvent) *Response {
	c.T.Helper()
	return c.Do(http.MethodPost, WebhookPath, event.Payload(), DeliveryHeaders("pull_request", event.Payload(), WebhookSecret)...)
}
