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

type pullJSON struct {
	Number    int        `json:"number"`
	HTMLURL   string     `json:"html_url"`
	Title     string     `json:"title"`
	Body      string     `json:"body"`
	State     string     `json:"state"`
	Draft     bool       `json:"draft"`
	User      userJSON   `json:"user"`
	UpdatedAt time.Time  `json:"updated_at"`
	MergedAt  *time.Time `json:"merged_at"`
	Head      branchJSON `json:"head"`
	Base      branchJSON `json:"base"`
}

type branchJSON struct {
	Ref   string `json:"ref"`
	SHA   string `json:"sha"`
	Label string `json:"label"`
	Repo  struct {
		ID      int    `json:"id"`
		HTMLURL string `json:"html_url"`
	} `json:"repo"`
}

func (a *API) branchJSON(fork, name string) branchJSON {
	owner := cmp.Or(fork, Owner)
	branch := branchJSON{Ref: name, SHA: a.branch(name), Label: owner + ":" + name}
	branch.Repo.ID, branch.Repo.HTMLURL = 1+len(fork), a.server.URL+"/"+owner+"/"+Repo
	return branch
}

// PullURL returns the address of a pull request's page.
func (a *API) PullURL(number int) string {
	return fmt.Sprintf("%s/%s/%s/pull/%d", a.server.URL, Owner, Repo, number)
}

func (a *API) pullJSON(pull Pull) pullJSON {
	return pullJSON{
		Number: pull.Number, HTMLURL: a.PullURL(pull.Number), Title: pull.Title, Draft: pull.Draft, User: userJSON{pull.Author},
		MergedAt: pull.MergedAt, UpdatedAt: pull.UpdatedAt, Body: pull.Body, State: map[bool]string{false: "open", true: "closed"}[pull.Closed], Head: a.branchJSON(pull.Fork, pull.Head), Base: a.branchJSON("", pull.Base),
	}
}

func (a *API) onPull(handler func(http.ResponseWriter, *http.Request, Pull)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		number, err := strconv.Atoi(r.PathValue("pull"))
		if err != nil || number < 1 || number > len(a.pulls) {
			notFound(w)
			return
		}
		handler(w, r, a.pulls[number-1])
	}
}

func (a *API) getPull(w http.ResponseWriter, _ *http.Request, pull Pull) {
	reply(w, http.StatusOK, a.pullJSON(pull))
}

func (a *API) listPulls(w http.ResponseWriter, r *http.Request) {
	// Like GitHub, this ignores a head filter that names no owner.
	owner, head, filtered := strings.Cut(r.URL.Query().Get("head"), ":")
	base := r.URL.Query().Get("base")
	var all []pullJSON
	for _, pull := range a.pulls {
		if (!pull.Closed || r.URL.Query().Get("state") == "all") && (!filtered || pull.Head == head && owner == cmp.Or(pull.Fork, Owner)) && (base == "" || pull.Base == base) {
			all = append(all, a.pullJSON(pull))
		}
	}
	if query := r.URL.Query(); query.Get("sort") == "updated" {
		// Only the sort by creation is descending by default.
		if slices.SortStableFunc(all, func(a, b pullJSON) int { return a.UpdatedAt.Compare(b.UpdatedAt) }); query.Get("direction") == "desc" {
			slices.Reverse(all)
		}
	}
	reply(w, http.StatusOK, page(w, r, all))
}

func (a *API) createPull(w http.ResponseWriter, r *http.Request) {
	pull, ok := decode[Pull](w, r)
	pull.Head, pull.Number = strings.TrimPrefix(pull.Head, Owner+":"), len(a.pulls)+1
	if ok && a.allowed(w, a.pullProblem(pull)) {
		a.pulls = append(a.pulls, pull)
		reply(w, http.StatusCreated, a.pullJSON(pull))
	}
}

func (a *API) pullProblem(pull Pull) string {
	switch {
	case a.branch(pull.Head) == "":
		return "head is invalid"
	case a.branch(pull.Base) == "":
		return "base is invalid"
	case !a.inPull(pull, a.branch(pull.Head)):
		return "No commits between " + pull.Base + " and " + pull.Head
	case pull.Title == "" || utf8.RuneCountInString(pull.Title) > 256:
		return "title must have 1 to 256 characters"
	case slices.ContainsFunc(a.pulls, func(p Pull) bool { return p.Head == pull.Head && p.Base == pull.Base }):
		return "A pull request already exists for " + Owner + ":" + pull.Head
	case pull.Body == "":
		return ""
	default:
		return bodyProblem(pull.Body)
	}
}
