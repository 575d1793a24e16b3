package forges

import (
	"fmt"
	"strings"
	"time"

	"github.com/clawrun/clawrun/test/harness/gitlabtest"
	"github.com/clawrun/clawrun/test/serve/servetest"
)

type gitLab struct {
	r    *rig
	api  *gitlabtest.API
	base *string
}

func newGitLab(r *rig) host {
	api := gitlabtest.New(r.t, r.repo.Dir)
	api.AddMember(author, gitlabtest.Developer)
	api.AddMember(colleague, gitlabtest.Maintainer)
	api.AddMember(visitor, gitlabtest.Reporter)
	return gitLab{r, api, new("main")}
}

func (g gitLab) serverEnv() []string {
	return []string{"GITLAB_API_URL=" + g.api.URL(), "GITLAB_TOKEN=" + gitlabtest.Token, "CLAWPATCH_ALLOWED_REPOS=" + g.api.WebURL()}
}

func (g gitLab) jobEnv() []string { return g.api.Env() }

func (g gitLab) deliver(kind, fields string) {
	body := fmt.Sprintf(`{%s,"user":{"id":9,"username":"author"},"project":{"path_with_namespace":%q,"git_http_url":%q}}`, fields, gitlabtest.Project, g.api.WebURL()+".git")
	g.r.relay.send(g.r.t, body, "X-Gitlab-Event: "+kind, "X-Gitlab-Token: "+servetest.WebhookSecret)
}

func (g gitLab) changed(fields string) {
	g.api.Open(gitlabtest.MergeRequest{Source: "feature", Target: *g.base, Title: title, Description: description, Author: author})
	g.deliver("Merge Request Hook", fmt.Sprintf(`"object_kind":"merge_request","changes":{"target_branch":{}},"object_attributes":{%s,"iid":%d,"state":"opened","author_id":9,`+
		`"source_branch":"feature","target_branch":%q,"updated_at":%q,"last_commit":{"id":%q}}`,
		fields, gitlabtest.IID, *g.base, time.Now().UTC().Format("2006-01-02 15:04:05.000 UTC"), g.r.repo.Head()))
}

func (g gitLab) open() {
	g.changed(`"action":"open"`)
}

func (g gitLab) merge() {
	g.api.Open(gitlabtest.MergeRequest{Source: "feature", Target: *g.base, Title: title, Author: author, Merged: true})
	g.deliver("Merge Request Hook", fmt.Sprintf(`"object_kind":"merge_request","object_attributes":{"action":"merge","iid":%d,"state":"merged","last_commit":{"id":%q}}`,
		gitlabtest.IID, g.r.repo.Head()))
}

func (g gitLab) push() {
	g.changed(fmt.Sprintf(`"action":"update","oldrev":%q`, g.r.repo.Git("rev-parse", "HEAD^")))
}

func (g gitLab) say(who, body string) { g.reply(who, comment{}, body) }

func (g gitLab) review(who, body string) { g.say(who, body) }

func (g gitLab) retarget(base string) {
	*g.base = base
	g.changed(`"action":"update"`)
}

func (g gitLab) reply(who string, to comment, body string) {
	note := g.api.AddNote(who, to.thread, body)
	g.noted(note.Type, body)
}

func (g gitLab) edit(c comment, body string) {
	g.api.EditNote(c.id, body)
	g.noted("", body)
}

func (g gitLab) noted(kind, body string) {
	g.deliver("Note Hook", fmt.Sprintf(`"object_kind":"note","object_attributes":{"type":%q,"note":%q,"noteable_type":"MergeRequest"},"merge_request":{"iid":%d}`,
		kind, body, gitlabtest.IID))
}

func (g gitLab) comments() (all []comment) {
	for _, note := range g.api.Notes() {
		c := comment{id: note.ID, author: note.Author.Username, body: note.Body, thread: note.Discussion, resolved: note.Resolved}
		if note.Position != nil {
			c.path, c.line = note.Position.NewPath, note.Position.NewLine
		}
		all = append(all, c)
	}
	return all
}

// status tells an error by its text, since GitLab has one state for both.
func (g gitLab) status(commit string) (state, text string) {
	for _, s := range g.api.Statuses() {
		if s.SHA == commit && s.Name == "clawrun" {
			state, text = s.Status, s.Description
		}
	}
	switch {
	case state != "failed":
		return state, text
	case strings.HasPrefix(text, "fail:"):
		return "failure", text
	default:
		return "error", text
	}
}
