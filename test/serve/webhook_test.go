package serve

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

func githubEnv(api *githubtest.API) []string {
	return []string{"GITHUB_API_URL=" + api.URL(), "GITHUB_TOKEN=" + githubtest.Token, "CLAWPATCH_WEBHOOK_SECRET=" + servetest.WebhookSecret}
}

// openPull opens a pull request that adds count packages.
func openPull(repo *harness.Repo, api *githubtest.API, name string, count int) servetest.PullEvent {
	head := branch(repo, name, count)
	return servetest.PullEvent{Action: "opened", CloneURL: repo.Dir, Number: api.OpenPull(name, "main"), Head: head, Base: repo.Git("rev-parse", "main")}
}

func accepted(response *servetest.Response) string {
	return servetest.JSON[struct{ ID string }](response.Want(http.StatusAccepted)).ID
}

func TestThreeQuickPushesCostTwoRunsAndPublishOnce(t *testing.T) {
	onBothBackEnds(t, 1, func(t *testing.T, r *rig) {
		api := githubtest.New(t, r.repo.Dir)
		server := r.start(append(githubEnv(api), "CLAWPATCH_PUSH_QUIET_MS=0", "CLAWPATCH_SHUTDOWN_GRACE_MS=100000")...)
		gate := r.model.Hold()
		pushes := []servetest.PullEvent{openPull(r.repo, api, "a", 1)}
		first := accepted(server.Deliver(pushes[0]))
		gate.WaitFor(1)
		for i, name := range []string{"b", "c", "d"} {
			push := pushes[0]
			push.Action, push.Second, push.Head = "synchronize", i+1, r.repo.Commit("Push "+name, buggy(name, 1))
			pushes = append(pushes, push)
		}
		// The last push overtakes the one before it.
		second, last, overtaken := accepted(server.Deliver(pushes[1])), accepted(server.Deliver(pushes[3])), accepted(server.Deliver(pushes[2]))
		server.Deliver(pushes[3]).Want(http.StatusOK, last, "received before")
		server.WaitStderr(`"msg":"stopping"`)
		gate.Release()

		run := server.Await(last, queue.Completed)
		server.Await(first, queue.Superseded)
		equal(t, "attempts at the pushes between", server.Await(second, queue.Superseded).Attempts+server.Await(overtaken, queue.Superseded).Attempts, 0)
		equal(t, "calls of the last run", run.Usage.Calls, 1)
		r.model.WantCount(2)
		equal(t, "published", run.Published != "", true)
		equal(t, "summaries and inline comments", fmt.Sprint(len(api.Comments()), len(api.Inline())), "1 4")
		// The other statuses say that a review is pending, or why none came.
		var verdicts []string
		for _, status := range api.Statuses() {
			if status.State == "success" || status.State == "failure" {
				verdicts = append(verdicts, status.State+" "+status.Commit)
			}
		}
		equal(t, "the verdicts", strings.Join(verdicts, ", "), "failure "+pushes[3].Head)
	})
}

func TestDeliveriesAreCheckedAndFiltered(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	api := githubtest.New(t, r.repo.Dir)
	event := openPull(r.repo, api, "a", 1)
	server := r.start()
	send := func(kind, body, secret string) *servetest.Response {
		return server.Do(post, servetest.WebhookPath, body, servetest.DeliveryHeaders(kind, body, secret)...)
	}
	send("pull_request", event.Payload(), "").Want(http.StatusUnauthorized)
	server.Kill()

	server = r.start(append(githubEnv(api), "CLAWPATCH_API_TOKEN=made-up-token", "CLAWPATCH_PUSH_QUIET_MS=600000")...)
	const secret = servetest.WebhookSecret
	send("pull_request", event.Payload(), "another secret").Want(http.StatusUnauthorized)
	server.Do(post, servetest.WebhookPath, event.Payload(), "X-GitHub-Event: pull_request").Want(http.StatusUnauthorized)
	send("ping", "{}", secret).Want(http.StatusOK, "ignored")
	send("pull_request", "{", secret).Want(http.StatusBadRequest)
	send("pull_request", strings.Repeat(" ", 1<<20+1), secret).Want(http.StatusRequestEntityTooLarge)
	send("pull_request", strings.Replace(event.Payload(), `"draft":false`, `"draft":true`, 1), secret).Want(http.StatusOK, "draft")
	send("pull_request", strings.Replace(event.Payload(), "opened", "labeled", 1), secret).Want(http.StatusOK, "changes no code")
	send("pull_request", strings.Replace(event.Payload(), r.repo.Dir, "/nowhere", 1), secret).Want(http.StatusForbidden)

	event.Action = "synchronize"
	id := accepted(send("pull_request", "payload="+url.QueryEscape(event.Payload()), secret))
	event.Action, event.Second = "closed", 1
	server.Deliver(event).Want(http.StatusOK)
	server.Token = "made-up-token"
	equal(t, "attempts within the quiet time", server.Await(id, queue.Cancelled).Attempts, 0)
	equal(t, "runs", len(server.Runs("")), 1)
}

func TestAPublicationOutwaitsARateLimit(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1)
	for i, kind := range []githubtest.FaultKind{githubtest.PrimaryLimit, githubtest.SecondaryLimit} {
		api := githubtest.New(t, r.repo.Dir)
		server := r.start(append(githubEnv(api), "CLAWPATCH_CATCH_UP_MS=0")...)
		api.Inject(githubtest.Fault{Kind: kind, Wait: 50 * time.Minute})
		id := accepted(server.Deliver(openPull(r.repo, api, fmt.Sprintf("p%dx", i), 1)))
		run := server.WaitUntil(id, "to fail once", func(run servetest.Run) bool { return run.Reason != "" })
		equal(t, "it waits with its result: "+run.Reason, time.Until(run.NotBefore) > 40*time.Minute && len(run.Findings) == 1, true)
		server.Do(post, "/v1/runs/"+id+"/cancel", "").Want(http.StatusOK)
		server.Kill()
	}
}

// gitHost serves a repository over HTTP as acme/shop, to requests that allow accepts.
func gitHost(t *testing.T, repo *harness.Repo, allow func(*http.Request) bool) *http.ServeMux {
	backend := &cgi.Handler{
		Path: harness.Program(t, "git"), Args: []string{"http-backend"}, Root: "/acme/shop.git",
		Env: []string{"GIT_PROJECT_ROOT=" + repo.Dir, "GIT_HTTP_EXPORT_ALL=1"},
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/acme/shop.git/", func(w http.ResponseWriter, r *http.Request) {
		if !allow(r) {
			http.Error(w, "no", http.StatusForbidden)
			return
		}
		backend.ServeHTTP(w, r)
	})
	return mux
}

func TestAnAppClonesAndPublishesAndItsTokenGoesNowhereElse(t *testing.T) {
	t.Parallel()
	r := newRig(t, 1, "CLAWPATCH_MAX_ATTEMPTS=1")
	api := githubtest.New(t, r.repo.Dir)
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	harness.Must(t, err)
	github := gitHost(t, r.repo, func(r *http.Request) bool { _, password, _ := r.BasicAuth(); return password == githubtest.Token })
	asApp := func(reply string) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			var claims jwt.RegisteredClaims
			_, err := jwt.ParseWithClaims(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), &claims, func(*jwt.Token) (any, error) { return &key.PublicKey, nil })
			if body, _ := io.ReadAll(r.Body); err != nil || claims.Issuer != "7" || r.Method == post && !strings.Contains(string(body), `["shop"]`) {
				t.Errorf("%s: want App 7 to ask for one repository, got %q, %s, %v", r.URL.Path, claims.Issuer, body, err)
			}
			_, _ = io.WriteString(w, reply)
		}
	}
	github.Handle("GET /api/v3/repos/acme/shop/installation", asApp(`{"id":42}`))
	github.Handle("POST /api/v3/app/installations/42/access_tokens", asApp(`{"token":"`+githubtest.Token+`"}`))
	target, err := url.Parse(strings.TrimSuffix(api.URL(), "/api/v3"))
	harness.Must(t, err)
	github.Handle("/api/", httputil.NewSingleHostReverseProxy(target))
	host := httptest.NewServer(github)
	defer host.Close()
	elsewhere := gitHost(t, r.repo, func(r *http.Request) bool { return r.Header.Get("Authorization") == "" })
	elsewhere.Handle("/acme/moved.git/", http.RedirectHandler("/acme/shop.git/info/refs?service=git-upload-pack", http.StatusFound))
	other := httptest.NewServer(elsewhere)
	defer other.Close()

	arguments := filepath.Join(r.state, "git-arguments")
	harness.Must(t, os.Remove(filepath.Join(r.cli.Bin, "git")))
	r.cli.Script("git", fmt.Sprintf("echo \"$*\" >>%s\nexec %s \"$@\"", arguments, harness.Program(t, "git")))
	secrets := harness.TempDir(t)
	harness.WriteFiles(t, secrets, harness.Files{"key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))})
	server := r.start("GITHUB_API_URL="+host.URL+"/api/v3", "CLAWPATCH_WEBHOOK_SECRET="+servetest.WebhookSecret, "CLAWPATCH_GITHUB_APP_ID=7",
		"CLAWPATCH_GITHUB_APP_KEY_FILE="+filepath.Join(secrets, "key"), "CLAWPATCH_ALLOWED_REPOS="+host.URL+"/acme/* "+other.URL+"/acme/*")

	// The head is on no branch, as that of a fork's pull request is not.
	event := openPull(r.repo, api, "a", 1)
	r.repo.Git("config", "transfer.hideRefs", "refs/heads/a")
	event.CloneURL = host.URL + "/acme/shop.git"
	server.Await(accepted(server.Deliver(event)), queue.Completed)
	equal(t, "summaries", len(api.Comments()), 1)
	server.Await(server.Submit(other.URL+"/acme/shop.git", "main", ""), queue.Completed)
	moved := server.Await(server.Submit(other.URL+"/acme/moved.git", "main", ""), queue.Failed)
	equal(t, "a redirect is refused: "+moved.Reason, strings.Contains(moved.Reason, "302"), true)

	encoded := base64.StdEncoding.EncodeToString([]byte("x-access-token:" + githubtest.Token))
	server.Kill().WantAbsent(githubtest.Token, encoded)
	equal(t, "git's arguments were recorded", strings.Contains(harness.ReadFile(t, arguments), event.CloneURL), true)
	for name, content := range harness.ReadTree(t, r.state) {
		equal(t, name+" holds the token", strings.Contains(content, githubtest.Token) || strings.Contains(content, encoded), false)
	}
}
