package dashboard

import (
	"crypto/rand"
	"net/http"
	"net/url"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
	"github.com/clawrun/clawrun/internal/text"
)

type runsView struct {
	service.Page
	Filter queue.Filter
	Form   askForm
	Spent  map[string]time.Time
}

// askForm is the form that asks for a review.
type askForm struct {
	service.Ask
	// Nonce is new each time the form is shown, so that sending one form twice makes one run.
	Nonce   string
	Known   []string
	Problem string
}

// Link is the address of the list with another status or page.
func (v runsView) Link(status queue.Status, before string) string {
	return link("/", url.Values{"repo": {v.Filter.Repo}, "status": {string(status)}, "before": {before}})
}

func (d *dashboard) runs(w http.ResponseWriter, r *http.Request) error {
	return d.showRuns(w, r, http.StatusOK, askForm{})
}

func (d *dashboard) showRuns(w http.ResponseWriter, r *http.Request, status int, form askForm) error {
	query := r.URL.Query()
	filter := queue.Filter{Before: query.Get("before"), Status: queue.Status(query.Get("status")), Repo: query.Get("repo")}
	runs, err := d.service.Runs(r.Context(), filter)
	if err != nil {
		return err
	}
	form.Nonce = rand.Text()
	if form.Known, err = d.service.KnownRepos(r.Context()); err != nil {
		return err
	}
	spent, err := d.service.SpentBudgets(r.Context(), runs.Runs...)
	if err != nil {
		return err
	}
	return render(d, w, status, "runs.html", "Runs", runsView{Page: runs, Filter: filter, Form: form, Spent: spent})
}

func (d *dashboard) submit(w http.ResponseWriter, r *http.Request) error {
	ask := service.Ask{Repo: r.PostFormValue("repo"), Head: r.PostFormValue("head"), Base: r.PostFormValue("base")}
	run, _, err := d.service.Submit(r.Context(), service.Submission{Ask: ask, Origin: queue.FromAPI, Key: formKey(r, ask.Repo, ask.Head, ask.Base)})
	if err != nil {
		problem := d.service.Explain(err)
		return d.showRuns(w, r, problem.Status, askForm{Ask: ask, Problem: problem.Message})
	}
	return seeOther(w, r, "/runs/"+run.ID)
}

// formKey is the same for each sending of one form with these values, and is empty for a form without a nonce.
func formKey(r *http.Request, values ...string) string {
	if nonce := r.PostFormValue("nonce"); nonce != "" {
		return text.DigestOf(append(values, nonce)...)
	}
	return ""
}

func (d *dashboard) locks(w http.ResponseWriter, r *http.Request) error {
	locks, err := d.service.Locks(r.Context())
	if err != nil {
		return err
	}
	return render(d, w, http.StatusOK, "locks.html", "Locks", locks)
}
