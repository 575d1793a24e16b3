package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const maxBodyCharacters = 65536

type commentJSON struct {
	ID        int64     `json:"id"`
	User      userJSON  `json:"user"`
	Body      string    `json:"body"`
	HTMLURL   string    `json:"html_url"`
	InReplyTo int64     `json:"in_reply_to_id,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	UpdatedAt time.Time `json:"updated_at"`
}

type commentRequest struct {
	Body      string `json:"body"`
	Commit    string `json:"commit_id"`
	Path      string `json:"path"`
	Side      string `json:"side"`
	StartSide string `json:"start_side"`
	Line      int    `json:"line"`
	StartLine int    `json:"start_line"`
	InReplyTo int64  `json:"in_reply_to"`
}

func (a *API) commentJSON(c Comment) commentJSON {
	return commentJSON{c.ID, userJSON{c.Author}, c.Body, fmt.Sprintf("%s#comment-%d", a.PullURL(c.Pull), c.ID), c.InReplyTo, c.CreatedAt.Truncate(time.Second), cmp.Or(c.UpdatedAt, c.CreatedAt).Truncate(time.Second)}
}

func (a *API) store(comment Comment) Comment {
	a.lastID++
	if comment.ID = a.lastID; comment.CreatedAt.IsZero() {
		comment.CreatedAt = a.now()
	}
	a.comments = append(a.comments, comment)
	return comment
}

func (a *API) accept(pull Pull, c commentRequest) commentJSON {
	return a.commentJSON(a.store(Comment{
		Pull: pull.Number, Author: a.login(), Body: c.Body, Commit: c.Commit, Path: c.Path, StartLine: c.StartLine, Line: c.Line, InReplyTo: c.InReplyTo,
	}))
}

func isAboutDiff(r *http.Request) bool { return strings.Contains(r.URL.Path, "/pulls/") }

func (a *API) listComments(w http.ResponseWriter, r *http.Request, pull Pull) {
	var all []commentJSON
	for _, comment := range a.comments {
		if comment.Pull == pull.Number && !comment.IsReview && (comment.Path != "") == isAboutDiff(r) {
			all = append(all, a.commentJSON(comment))
		}
	}
	reply(w, http.StatusOK, page(w, r, all))
}

func bodyProblem(body string) string {
	switch {
	case strings.TrimSpace(body) == "":
		return "Body cannot be blank"
	case utf8.RuneCountInString(body) > maxBodyCharacters:
		return "Body is too long (maximum is 65536 characters)"
	default:
		return ""
	}
}

// allowed answers 422 for a problem, and otherwise counts a write.
func (a *API) allowed(w http.ResponseWriter, problem string) bool {
	if problem != "" {
		invalid(w, problem)
		return false
	}
	a.writes++
	return true
}

func (a *API) createComment(w http.ResponseWriter, r *http.Request, pull Pull) {
	if request, ok := decode[commentRequest](w, r); ok && a.allowed(w, bodyProblem(request.Body)) {
		reply(w, http.StatusCreated, a.accept(pull, commentRequest{Body: request.Body}))
	}
}

func (a *API) createInline(w http.ResponseWriter, r *http.Request, pull Pull) {
	if request, ok := decode[commentRequest](w, r); ok && request.InReplyTo != 0 {
		a.createReply(w, pull, request)
	} else if ok && a.allowed(w, a.inlineProblem(pull, request)) {
		reply(w, http.StatusCreated, a.accept(pull, request))
	}
}

// createReview takes all of a review's comments or none.
func (a *API) createReview(w http.ResponseWriter, r *http.Request, pull Pull) {
	review, ok := decode[struct {
		Commit   string           `json:"commit_id"`
		Event    string           `json:"event"`
		Body     string           `json:"body"`
		Comments []commentRequest `json:"comments"`
	}](w, r)
	if !ok {
		return
	}
	if review.Event != "COMMENT" {
		a.t.Errorf("a review's event is %q: it would stay pending, approve or block", review.Event)
	}
	problem := bodyProblem(review.Body)
	for i := range review.Comments {
		if review.Comments[i].Commit = review.Commit; problem == "" {
			problem = a.inlineProblem(pull, review.Comments[i])
		}
	}
	if !a.allowed(w, problem) {
		return
	}
	for _, comment := range review.Comments {
		a.accept(pull, comment)
	}
	reply(w, http.StatusOK, struct{}{})
}

func (a *API) inlineProblem(pull Pull, c commentRequest) string {
	if a.pendingReview {
		return a.pendingProblem()
	}
	if !a.inPull(pull, c.Commit) {
		return "commit_id is not part of the pull request"
	}
	hunks := a.hunks(pull, c.Commit, c.Path)
	hunk := slices.IndexFunc(hunks, func(h hunk) bool { return h.has(c.Line) })
	switch {
	case hunk < 0 || c.Side != "RIGHT":
		return "Pull request review thread line must be part of the diff"
	case c.StartLine >= c.Line:
		return "Pull request review thread start line must precede the end line."
	case c.StartLine != 0 && (!hunks[hunk].has(c.StartLine) || c.StartSide != "RIGHT"):
		return "Pull request review thread start line must be part of the same hunk as the line."
	default:
		return bodyProblem(c.Body)
	}
}

// ownComment finds the comment that r names. GitHub lets a token with write access
// change anyone's comment, so touching another's fails the test.
func (a *API) ownComment(w http.ResponseWriter, r *http.Request) (index int, ok bool) {
	index = slices.IndexFunc(a.comments, func(c Comment) bool {
		return strconv.FormatInt(c.ID, 10) == r.PathValue("id") && (c.Path != "") == isAboutDiff(r)
	})
	if index < 0 {
		notFound(w)
		return 0, false
	}
	if author := a.comments[index].Author; author != a.login() {
		a.t.Errorf("%s %s changes a comment by %s", r.Method, r.URL.Path, author)
	}
	return index, true
}

func (a *API) editComment(w http.ResponseWriter, r *http.Request) {
	index, ok := a.ownComment(w, r)
	if !ok {
		return
	}
	if request, ok := decode[commentRequest](w, r); ok && a.allowed(w, bodyProblem(request.Body)) {
		a.comments[index].Body = request.Body
		reply(w, http.StatusOK, a.commentJSON(a.comments[index]))
	}
}

func (a *API) deleteComment(w http.ResponseWriter, r *http.Request) {
	if index, ok := a.ownComment(w, r); ok && a.allowed(w, "") {
		a.comments = slices.Delete(a.comments, index, index+1)
		w.WriteHeader(http.StatusNoContent)
	}
}
