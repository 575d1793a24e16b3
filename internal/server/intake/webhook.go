package intake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/server/pulls"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
	"github.com/clawrun/clawrun/internal/text"
)

// maxDeliveryBytes is well above a pull request's event with the longest description that GitHub takes.
const maxDeliveryBytes = 1 << 20

// ErrSignature means that a delivery is not shown to be the forge's.
var ErrSignature = errors.New("does not match; give the forge and CLAWPATCH_WEBHOOK_SECRET the same secret")

// Receipt is what became of a delivery.
type Receipt struct {
	// ID is the run's. A command has none.
	ID string `json:"id,omitempty"`
	// Ignored says why the delivery started nothing.
	Ignored string `json:"ignored,omitempty"`
}

// happening is what a delivery reports, whichever forge sent it.
type happening int

const (
	// nothing changes no code and gives no command.
	nothing happening = iota
	// ready means that a pull request is new, is no longer a draft, or has another base.
	ready
	pushed
	closed
	commented
	// newPipeline means that GitLab gates the merge request by a pipeline that may lack our status.
	newPipeline
)

// event is a delivery in the server's terms.
type event struct {
	what happening
	// repository is owner/name, and cloneURL where git finds it.
	repository, cloneURL      string
	head, base                string
	pull                      queue.Pull
	draft, isClosed, isMerged bool
}

// source is how one forge delivers events.
type source struct {
	// proof is the header that shows a delivery to be the forge's, and proves checks it.
	proof  string
	proves func(proof string, body []byte, secret config.Secret) bool
	parse  func(header http.Header, payload []byte) (event, error)
}

func sourceOf(kind forge.Kind) source {
	switch kind {
	case forge.GitLab:
		return source{"X-Gitlab-Token", isSecret, parseGitLab}
	case forge.Gitea:
		return source{"X-Gitea-Signature", isSignature, parseGitea}
	default:
		// The older SHA-1 signature is never accepted.
		return source{"X-Hub-Signature-256", isGitHubSignature, parseGitHub}
	}
}

// Webhook acts on one delivery from a forge.
func Webhook(s *service.Service, kind forge.Kind, r *http.Request) (Receipt, error) {
	from := sourceOf(kind)
	payload, err := verifiedPayload(r, from, s.Settings.Current().Server.WebhookSecret)
	if err != nil {
		return Receipt{}, err
	}
	e, err := from.parse(r.Header, payload)
	if err != nil {
		return Receipt{}, err
	}
	if e.what == nothing {
		return Receipt{Ignored: "this event changes no code and gives no command"}, nil
	}
	var named bool
	e.pull.Owner, e.pull.Repo, named = forge.SplitRepository(e.repository, kind == forge.GitLab)
	if !named || e.pull.Number <= 0 && e.pull.MergeCommit == "" {
		return Receipt{}, config.Invalid("the payload needs the repository's full name and the pull request's number")
	}
	e.pull.Title = text.Clip(e.pull.Title, queue.MaxTitleBytes)
	if kind != forge.GitHub {
		e.pull.Forge = kind
	}
	// No signature covers a delivery's id, so the payload itself tells a repeat.
	return act(r.Context(), s, e, text.Digest(payload))
}

func act(ctx context.Context, s *service.Service, e event, key string) (Receipt, error) {
	address, err := s.Allowed(e.cloneURL)
	if err != nil {
		return Receipt{}, err
	}
	// Without this, the token of a self-hosted server would go to gitlab.com.
	if e.pull.Forge == forge.GitLab && s.Settings.Current().GitLab.APIURL == "" && !s.Repos.Tokens.OnGitLab(address) {
		return Receipt{}, config.Invalid("the project is not on gitlab.com; set GITLAB_API_URL to its server's, as in https://gitlab.example.com/api/v4")
	}
	submission := service.Submission{Ask: service.Ask{Repo: e.cloneURL, Head: e.head, Base: e.base}, Pull: &e.pull, Origin: queue.FromWebhook, Key: key}
	request := queue.Request{Repo: address.String(), CloneURL: address.URL(), Head: e.head, Pull: &e.pull}
	switch {
	case e.what == commented:
		return Receipt{}, s.Commented(ctx, request)
	case e.what == newPipeline:
		return Receipt{}, s.RefreshStatus(ctx, request)
	case e.what == closed:
		err = errors.Join(s.ClosePull(ctx, e.cloneURL, e.pull), s.RefreshStatus(ctx, request))
		if e.isMerged {
			err = errors.Join(err, s.Pulls.Merged(ctx, request))
		}
		return Receipt{Ignored: "the pull request is closed"}, err
	case e.isClosed:
		return Receipt{Ignored: "the pull request is closed"}, nil
	case e.draft:
		return Receipt{Ignored: "the pull request is a draft"}, s.Skipped(ctx, request, pulls.Draft)
	case e.base == "":
		return Receipt{}, config.Invalid("the payload needs the pull request's base")
	case e.what == pushed:
		submission.Delay = s.Settings.Current().Server.PushQuiet
	}
	run, created, err := s.Submit(ctx, submission)
	if errors.Is(err, service.ErrSkipped) {
		return Receipt{Ignored: err.Error()}, nil
	}
	if err == nil && !created {
		return Receipt{ID: run.ID, Ignored: "this delivery was received before"}, nil
	}
	return Receipt{ID: run.ID}, err
}

// verifiedPayload accepts nothing while there is no secret.
func verifiedPayload(r *http.Request, from source, secret config.Secret) ([]byte, error) {
	proof, mismatch := r.Header.Get(from.proof), fmt.Errorf("%s %w", from.proof, ErrSignature)
	if secret == "" || proof == "" {
		return nil, mismatch
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxDeliveryBytes+1))
	switch {
	case err != nil:
		return nil, config.Invalid("read the delivery: %w", err)
	case len(body) > maxDeliveryBytes:
		return nil, fmt.Errorf("%w: the limit for a delivery is %d MiB", service.ErrTooLarge, maxDeliveryBytes>>20)
	}
	payload := body
	// A form is GitHub's default content type. GitHub signs the form, and Gitea the payload in it.
	if encoded, isForm := strings.CutPrefix(string(body), "payload="); isForm {
		if decoded, err := url.QueryUnescape(encoded); err == nil {
			payload = []byte(decoded)
		}
	}
	if !from.proves(proof, body, secret) && !from.proves(proof, payload, secret) {
		return nil, mismatch
	}
	return payload, nil
}

func decode[T any](name string, payload []byte) (value T, _ error) {
	if err := json.Unmarshal(payload, &value); err != nil {
		return value, config.Invalid("the payload is not a %.80s event: %w", name, err)
	}
	return value, nil
}

// ifCommand spares the forge's API a look at a comment that cannot be for us. The command itself is read from there.
func ifCommand(body string, isReply bool) happening {
	_, isCommand := forge.ParseCommand(forge.Comment{Body: body})
	if !strings.HasPrefix(body, forge.MarkerPrefix) && (isCommand || isReply || strings.Contains(body, "@")) {
		return commented
	}
	return nothing
}
