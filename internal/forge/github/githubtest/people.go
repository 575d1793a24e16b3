package githubtest

import (
	"cmp"
	"net/http"
	"slices"
)

// Grant gives a person the permission admin, write or read. Anyone else may read, as in a public repository.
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

func (a *API) getPermission(w http.ResponseWriter, r *http.Request) {
	reply(w, http.StatusOK, struct {
		Permission string `json:"permission"`
	}{cmp.Or(a.permissions[r.PathValue("login")], "read")})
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
