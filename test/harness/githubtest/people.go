package githubtest

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"
)

// Grant gives a person the permission admin, maintain, write or read. Anyone else may read, as in a public repository.
func (a *API) Grant(login, permission string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.permissions[login] = permission
}

// BeginReview gives the token's account a pending review, beside which GitHub takes no inline comment.
func (a *API) BeginReview() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pendingReview = true
}

// EditComment changes a comment's text a minute after it was written.
func (a *API) EditComment(id int64, body string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	c := &a.comments[slices.IndexFunc(a.comments, func(c Comment) bool { return c.ID == id })]
	c.Body, c.UpdatedAt = body, c.CreatedAt.Add(time.Minute)
}

func (a *API) getPermission(w http.ResponseWriter, r *http.Request) {
	role := cmp.Or(a.permissions[r.PathValue("login")], "read")
	reply(w, http.StatusOK, struct {
		Permission string `json:"permission"`
		Role       string `json:"role_name"`
	}{strings.Replace(role, "maintain", "write", 1), role})
}

func (a *API) listReviews(w http.ResponseWriter, r *http.Request, pull Pull) {
	type reviewJSON struct {
		ID          int64     `json:"id"`
		User        userJSON  `json:"user"`
		Body        string    `json:"body"`
		SubmittedAt time.Time `json:"submitted_at"`
	}
	var all []reviewJSON
	for _, c := range a.comments {
		if c.Pull == pull.Number && c.IsReview {
			all = append(all, reviewJSON{c.ID, userJSON{c.Author}, c.Body, c.CreatedAt.Truncate(time.Second)})
		}
	}
	reply(w, http.StatusOK, page(w, r, all))
}

// createReply takes only the first comment of a thread as the one to reply to.
func (a *API) createReply(w http.ResponseWriter, pull Pull, request commentRequest) {
	i := slices.IndexFunc(a.comments, func(c Comment) bool { return c.ID == request.InReplyTo && c.Path != "" && c.InReplyTo == 0 })
	problem := cmp.Or(a.pendingProblem(), bodyProblem(request.Body))
	if i < 0 {
		problem = "in_reply_to is invalid"
	}
	if a.allowed(w, problem) {
		request.Path, request.Line = a.comments[i].Path, a.comments[i].Line
		reply(w, http.StatusCreated, a.accept(pull, request))
	}
}

func (a *API) pendingProblem() string {
	if a.pendingReview {
		return "User can only have one pending review per pull request"
	}
	return ""
}
