package forges

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

// call sends a request to the API as someone, and requires that it succeeds.
func (s *giteaServer) call(t *testing.T, who, method, path, format string, args ...any) *servetest.Response {
	t.Helper()
	credentials := "token " + s.tokens[who]
	if s.tokens[who] == "" {
		credentials = "Basic " + base64.StdEncoding.EncodeToString([]byte(who+":"+password))
	}
	response := servetest.Client{T: t, URL: s.url + "/api/v1"}.Do(method, path, fmt.Sprintf(format, args...), "Authorization: "+credentials, "Content-Type: application/json")
	if response.Status >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %d %s", method, path, response.Status, response.Body)
	}
	return response
}

func decode[T any](response *servetest.Response) T { return servetest.JSON[T](response) }

// gitea is a private repository on the real Gitea.
type gitea struct {
	*giteaServer
	r    *rig
	name string
}

func newGitea(r *rig) host {
	g := gitea{sharedGitea(r.t), r, owner + "/shop-" + strings.ToLower(rand.Text()[:8])}
	g.call(r.t, owner, "POST", "/user/repos", `{"name":%q,"private":true,"default_branch":"main"}`, strings.TrimPrefix(g.name, owner+"/"))
	for who, permission := range map[string]string{bot: "admin", author: "write", colleague: "admin", visitor: "read"} {
		g.api(owner, "PUT", "/collaborators/"+who, `{"permission":%q}`, permission)
	}
	g.api(owner, "POST", "/hooks", `{"type":"gitea","active":true,"events":["pull_request"],"config":{"url":%q,"content_type":"json","secret":%q}}`,
		r.relay.URL, servetest.WebhookSecret)
	return g
}

func (g gitea) api(who, method, path, format string, args ...any) *servetest.Response {
	g.r.t.Helper()
	return g.call(g.r.t, who, method, "/repos/"+g.name+path, format, args...)
}

func (g gitea) serverEnv() []string {
	return []string{"GITEA_URL=" + g.url, "GITEA_TOKEN=" + g.tokens[bot], "CLAWPATCH_ALLOWED_REPOS=" + g.url + "/" + g.name}
}

// jobEnv is what Gitea Actions sets, and the token.
func (g gitea) jobEnv() []string { return g.jobEnvFor(1) }

func (g gitea) jobEnvFor(number int) []string {
	return []string{"GITHUB_API_URL=" + g.url + "/api/v1", "GITHUB_REPOSITORY=" + g.name, fmt.Sprintf("GITHUB_REF=refs/pull/%d/head", number), "GITEA_TOKEN=" + g.tokens[bot]}
}

func (g gitea) pushBranches(branches ...string) {
	remote := strings.Replace(g.url, "://", "://"+author+":"+g.tokens[author]+"@", 1) + "/" + g.name
	g.r.repo.Git(append([]string{"push", "--quiet", remote}, branches...)...)
}

func (g gitea) open() { g.openAgainst("main") }

func (g gitea) close(number int) {
	g.api(author, "PATCH", fmt.Sprint("/pulls/", number), `{"state":"closed"}`)
}

func (g gitea) merge() {
	eventually(g.r.t, "Gitea to check for conflicts", func() bool { return strings.Contains(g.api(owner, "GET", "/pulls/1", "").Body, `"mergeable":true`) })
	g.api(colleague, "POST", "/pulls/1/merge", `{"Do":"squash","delete_branch_after_merge":true}`)
}

func (g gitea) retarget(base string) { g.api(author, "PATCH", "/pulls/1", `{"base":%q}`, base) }

func (g gitea) review(who, body string) {
	g.api(who, "POST", "/pulls/1/reviews", `{"event":"COMMENT","body":%q}`, body)
}

func (g gitea) edit(c comment, body string) {
	g.api(c.author, "PATCH", fmt.Sprint("/issues/comments/", c.id), `{"body":%q}`, body)
}

func (g gitea) openAgainst(base string) {
	g.pushBranches("refs/heads/*:refs/heads/*")
	// Gitea takes a push in in the background, and would report one that is still waiting as a push to the pull request.
	eventually(g.r.t, "Gitea to take the push in", func() bool {
		return strings.Contains(g.api(owner, "GET", "/activities/feeds", "").Body, "refs/heads/feature")
	})
	g.api(author, "POST", "/pulls", `{"head":"feature","base":%q,"title":%q,"body":%q}`, base, title, description)
}

func (g gitea) push() {
	g.pushBranches("+refs/heads/*:refs/heads/*")
	head := g.r.repo.Head()
	eventually(g.r.t, "the pull request to have the push", func() bool {
		return strings.Contains(g.api(owner, "GET", "/git/refs/pull/1/head", "").Body, head)
	})
}

func (g gitea) say(who, body string) { g.api(who, "POST", "/issues/1/comments", `{"body":%q}`, body) }

// signIn returns a browser's session.
func (g gitea) signIn(who string) *http.Client {
	jar, err := cookiejar.New(nil)
	harness.Must(g.r.t, err)
	client := &http.Client{Jar: jar}
	g.submit(client, "/user/login", url.Values{"user_name": {who}, "password": {password}})
	return client
}

func (g gitea) submit(client *http.Client, path string, form url.Values) {
	g.r.t.Helper()
	page, err := client.Get(g.url + "/explore/repos")
	harness.Must(g.r.t, err)
	harness.Must(g.r.t, page.Body.Close())
	for _, cookie := range client.Jar.Cookies(page.Request.URL) {
		if cookie.Name == "_csrf" {
			form.Set("_csrf", cookie.Value)
		}
	}
	response, err := client.PostForm(g.url+path, form)
	harness.Must(g.r.t, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		g.r.t.Fatalf("POST %s: %s", path, response.Status)
	}
}

// reply uses the page's form, as a person does. The API has no replies.
func (g gitea) reply(who string, to comment, body string) {
	for _, c := range g.inlineComments() {
		if c.ID == to.id {
			g.submit(g.signIn(who), "/"+g.name+"/pulls/1/files/reviews/comments", url.Values{
				"origin": {"timeline"}, "side": {"proposed"}, "path": {to.path}, "line": {fmt.Sprint(to.line)},
				"content": {body}, "reply": {fmt.Sprint(c.Review)}, "single_review": {"true"},
			})
		}
	}
}

type giteaComment struct {
	ID         int64
	Review     int64 `json:"pull_request_review_id"`
	User       struct{ Login string }
	Body, Path string
	Position   int
}

func (g gitea) inlineComments() (all []giteaComment) {
	for _, review := range decode[[]struct {
		ID    int64
		State string
	}](g.api(owner, "GET", "/pulls/1/reviews?limit=50", "")) {
		if review.State != "PENDING" {
			all = append(all, decode[[]giteaComment](g.api(owner, "GET", fmt.Sprintf("/pulls/1/reviews/%d/comments", review.ID), ""))...)
		}
	}
	return all
}

func (g gitea) comments() (all []comment) {
	for _, c := range append(decode[[]giteaComment](g.api(owner, "GET", "/issues/1/comments", "")), g.inlineComments()...) {
		all = append(all, comment{id: c.ID, author: c.User.Login, body: c.Body, thread: fmt.Sprint(c.Path, ":", c.Position), path: c.Path, line: c.Position})
	}
	return all
}

func (g gitea) status(commit string) (state, text string) {
	for _, s := range decode[struct {
		Statuses []struct{ Context, Status, Description string }
	}](g.api(owner, "GET", "/commits/"+commit+"/status", "")).Statuses {
		if s.Context == "clawrun" {
			return s.Status, s.Description
		}
	}
	return "", ""
}
