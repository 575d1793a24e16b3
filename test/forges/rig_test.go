package forges

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func TestMain(m *testing.M) {
	harness.RunMoreAtOnce()
	code := m.Run()
	stopGitea()
	os.Exit(code)
}

// The author and the colleague may write to the repository. The visitor may only read it.
const author, colleague, visitor = "author", "colleague", "visitor"

const title, description = "Add the total", "It sums the prices of a cart."

// host is a forge with one repository, as people use it. It sends its webhooks to a [relay].
type host interface {
	// serverEnv is what a server needs to know of it, and jobEnv what a CI job of the pull request gets.
	serverEnv() []string
	jobEnv() []string
	// open opens a pull request from the branch feature, and push brings it up to date.
	open()
	push()
	// merge squashes it into its base.
	merge()
	// say adds to the conversation, and reply to an inline comment's thread.
	say(who, body string)
	reply(who string, to comment, body string)
	// review submits a review with a text, and edit changes a comment in the conversation.
	review(who, body string)
	edit(c comment, body string)
	// retarget gives the pull request another base.
	retarget(base string)
	// comments returns the conversation and the inline comments.
	comments() []comment
	// status returns the state and the text of ours on a commit, in GitHub's words.
	status(commit string) (state, text string)
}

type comment struct {
	id                   int64
	author, body, thread string
	path                 string
	line                 int
	resolved             bool
}

// relay records a forge's deliveries, so that a test can repeat them, and passes them on to the server of the moment.
type relay struct {
	*httptest.Server

	mu         sync.Mutex
	target     *servetest.Server
	deliveries []delivery
}

type delivery struct {
	body    string
	headers []string
}

func newRelay(t *testing.T, kind string) *relay {
	r := &relay{}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		d := delivery{body: string(body)}
		for name := range request.Header {
			d.headers = append(d.headers, name+": "+request.Header.Get(name))
		}
		r.mu.Lock()
		target := r.target
		r.deliveries = append(r.deliveries, d)
		r.mu.Unlock()
		if target == nil {
			return
		}
		// The server may be dead on purpose.
		if response, err := target.Try(http.MethodPost, "/v1/webhooks/"+kind, d.body, d.headers...); err == nil && response.Status >= http.StatusBadRequest {
			t.Errorf("a delivery got %d: %s", response.Status, response.Body)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *relay) send(t *testing.T, body string, headers ...string) {
	t.Helper()
	servetest.Client{T: t, URL: r.URL}.Do(http.MethodPost, "/", body, headers...)
}

func (r *relay) recorded() []delivery {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.deliveries)
}

// rig is a repository on a forge, with a change on the branch feature, and a model.
type rig struct {
	host
	t     *testing.T
	kind  string
	repo  *harness.Repo
	model *harness.Model
	relay *relay
	state string
}

const (
	cartBefore = "package cart\n\nfunc Count(prices []int) int {\n\treturn len(prices)\n}\n"
	// cartAfter has findings on lines 8, 12 and 16. The last is too slight for an inline comment.
	cartAfter = cartBefore + "\nfunc Total(prices []int) int {\n\treturn sum(prices[1:]) // BUG(high): Total skips the first price\n}\n" +
		"\nfunc Mean(prices []int) int {\n\treturn Total(prices) / len(prices) // BUG(medium): Mean divides by zero\n}\n" +
		"\nfunc Label() string {\n\treturn \"totl\" // BUG(low): The label is misspelt\n}\n"
)

func newRig(t *testing.T, kind string) *rig {
	r := &rig{t: t, kind: kind, model: harness.NewModel(t), relay: newRelay(t, kind), state: harness.TempDir(t)}
	r.repo = harness.NewRepo(t, harness.Files{"cart/cart.go": cartBefore, "web/page.go": "package web\n\nfunc Show() int {\n\treturn cart.Total(nil)\n}\n"})
	r.repo.Git("checkout", "--quiet", "-b", "feature")
	r.repo.Commit("Add the total", harness.Files{"cart/cart.go": cartAfter})
	r.host = map[string]func(*rig) host{"github": newGitHub, "gitlab": newGitLab, "gitea": newGitea}[kind](r)
	return r
}

func onEveryForge(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	for _, kind := range []string{"github", "gitlab", "gitea"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, newRig(t, kind))
		})
	}
}

// serve starts a server, and sends it the deliveries from now on.
func (r *rig) serve(env ...string) *servetest.Server {
	server := r.start(env...)
	r.relay.mu.Lock()
	defer r.relay.mu.Unlock()
	r.relay.target = server
	return server
}

// start starts a server on the rig's state.
func (r *rig) start(env ...string) *servetest.Server {
	server := servetest.Start(r.t, harness.NewCLI(r.t, r.state, slices.Concat(r.model.Env(), r.serverEnv(), []string{
		"CLAWPATCH_STATE_DIR=" + r.state, "CLAWPATCH_WEBHOOK_SECRET=" + servetest.WebhookSecret,
		"CLAWPATCH_PUSH_QUIET_MS=0", "CLAWPATCH_CATCH_UP_MS=0", "CLAWPATCH_RETRY_DELAY_MS=50", "CLAWPATCH_REVIEW_RETRIES=0",
	}, env)...))
	r.t.Cleanup(func() {
		if r.t.Failed() {
			r.t.Logf("the server's log:\n%s\ncomments: %+v", server.Stderr(), r.comments())
		}
	})
	return server
}

// redeliver sends a server every delivery so far once more.
func (r *rig) redeliver(server *servetest.Server) {
	for _, d := range r.relay.recorded() {
		if response := server.Do(http.MethodPost, "/v1/webhooks/"+r.kind, d.body, d.headers...); response.Status >= http.StatusBadRequest {
			r.t.Errorf("a repeated delivery got %d: %s", response.Status, response.Body)
		}
	}
}

// job returns a CI job in the checkout, with a state that no job had before.
func (r *rig) job(env ...string) *harness.CLI {
	return harness.NewCLI(r.t, r.repo.Dir, slices.Concat(r.model.Env(), r.jobEnv(), []string{
		"CLAWPATCH_STATE_DIR=" + harness.TempDir(r.t), "CLAWPATCH_REVIEW_RETRIES=0",
	}, env)...)
}

func (r *rig) ci(env ...string) *harness.Result {
	return r.job(env...).Run("ci", "--pull-request", "--fail-on", "high", "--publish", r.kind)
}

func (r *rig) respond(env ...string) *harness.Result {
	r.t.Helper()
	return r.job(env...).Run("respond", "--fail-on", "high", "--publish", r.kind).WantExit(0)
}

// ours returns our comments whose marker is of one of these kinds.
func (r *rig) ours(kinds ...string) []comment {
	return slices.DeleteFunc(r.comments(), func(c comment) bool {
		return slices.Contains([]string{author, colleague, visitor}, c.author) ||
			!slices.ContainsFunc(kinds, func(kind string) bool { return strings.HasPrefix(c.body, "<!-- clawrun "+kind+" ") })
	})
}

func (r *rig) summary() string    { return r.ours("summary")[0].body }
func (r *rig) inline() []comment  { return r.ours("finding", "resolved") }
func (r *rig) replies() []comment { return r.ours("answered", "dismissed", "denied", "limited") }

// findingOn returns the inline comment that holds a text.
func (r *rig) findingOn(text string) comment {
	r.t.Helper()
	inline := r.inline()
	i := slices.IndexFunc(inline, func(c comment) bool { return strings.Contains(c.body, text) })
	if i < 0 {
		r.t.Fatalf("no inline comment holds %q: %+v", text, inline)
	}
	return inline[i]
}

// saidBy returns someone's newest comment in the conversation.
func (r *rig) saidBy(who string) comment {
	said := slices.DeleteFunc(r.comments(), func(c comment) bool { return c.author != who || c.path != "" })
	return said[len(said)-1]
}

var findingID = regexp.MustCompile(`fnd_\w+`)

// idOf returns the id that follows a finding's title in the summary.
func (r *rig) idOf(title string) string {
	_, rest, _ := strings.Cut(r.summary(), title)
	return findingID.FindString(rest)
}

func (r *rig) awaitStatus(state string) (text string) {
	r.t.Helper()
	head := r.repo.Head()
	eventually(r.t, "the status "+state, func() bool {
		var now string
		now, text = r.status(head)
		return now == state
	})
	return text
}

func (r *rig) wantStatus(want, text string) {
	r.t.Helper()
	if state, description := r.status(r.repo.Head()); state != want || !strings.Contains(description, text) {
		r.t.Fatalf("the status is %s (%s), want %s (%s)", state, description, want, text)
	}
}

// awaitReply waits until we have replied so often, and returns the newest reply that holds a text.
func (r *rig) awaitReply(count int, text string) comment {
	r.t.Helper()
	var replies []comment
	eventually(r.t, fmt.Sprint(count, " replies"), func() bool {
		replies = r.replies()
		return len(replies) >= count
	})
	for _, c := range slices.Backward(replies) {
		if strings.Contains(c.body, text) {
			return c
		}
	}
	r.t.Fatalf("no reply holds %q: %+v", text, replies)
	return comment{}
}

// settle waits until a server on files has no run and no task left.
func (r *rig) settle(server *servetest.Server) {
	r.t.Helper()
	eventually(r.t, "the server to have nothing to do", func() bool {
		tasks, _ := os.ReadDir(r.state + "/server/pull-tasks")
		return !slices.ContainsFunc(tasks, func(task os.DirEntry) bool { return queue.IsID(task.Name()) }) &&
			!slices.ContainsFunc(server.Runs(""), func(run servetest.Run) bool { return !run.Status.Final() })
	})
}

func (r *rig) wantCounts(summaries, inline, replies int) {
	r.t.Helper()
	if got, want := [3]int{len(r.ours("summary")), len(r.inline()), len(r.replies())}, [3]int{summaries, inline, replies}; got != want {
		r.t.Fatalf("summaries, inline comments and replies: got %v, want %v\n%+v", got, want, r.comments())
	}
}

func wantIn(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%.3000s", want, got)
		}
	}
}

// eventually is [harness.Eventually] at a pace that a real forge can bear.
func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	pace := time.NewTicker(200 * time.Millisecond)
	defer pace.Stop()
	harness.Eventually(t, what, func() bool {
		<-pace.C
		return condition()
	})
}
