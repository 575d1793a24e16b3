package dashboard

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
	"github.com/clawrun/clawrun/state"
)

const maxPullsShown = 20

func (d *dashboard) repos(w http.ResponseWriter, r *http.Request) error {
	repos, err := d.service.ListRepos(r.Context())
	if err != nil {
		return err
	}
	return render(d, w, http.StatusOK, "repos.html", "Repositories", repos)
}

type repoView struct {
	service.Repo
	Chart    chart
	Pulls    []queue.Run
	Query    service.FindingQuery
	Findings service.RepoFindings
	// Previous and Next are the addresses of other pages of findings, or empty.
	Previous, Next string
}

func (d *dashboard) repo(w http.ResponseWriter, r *http.Request) error {
	repo, err := d.service.Repo(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	page := pageNumber(r)
	view := repoView{Repo: repo, Chart: drawChart(repo), Query: service.FindingQuery{
		Standing: cmp.Or(findings.Standing(r.FormValue("status")), findings.Open), Text: r.FormValue("q"),
		Severity: state.Severity(r.FormValue("severity")), Category: state.Category(r.FormValue("category")),
		Offset: (page - 1) * findingsPerPage, Limit: findingsPerPage,
	}}
	if view.Findings, err = d.service.RepoFindings(r.Context(), repo.Name, view.Query); err != nil {
		return err
	}
	if view.Pulls, err = d.service.LatestOfEachPull(r.Context(), repo.Name); err != nil {
		return err
	}
	view.Pulls = view.Pulls[:min(len(view.Pulls), maxPullsShown)]
	pageLink := func(page int) string {
		query := r.URL.Query()
		query.Set("page", strconv.Itoa(page))
		return link(r.URL.Path, query) + "#findings"
	}
	if page > 1 {
		view.Previous = pageLink(page - 1)
	}
	if page*findingsPerPage < view.Findings.Matches {
		view.Next = pageLink(page + 1)
	}
	return render(d, w, http.StatusOK, "repo.html", repoName(repo.Name).Base, view)
}

// link leaves out the parameters that are empty.
func link(path string, query url.Values) string {
	for name := range query {
		if query.Get(name) == "" {
			query.Del(name)
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}
