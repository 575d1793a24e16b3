package dashboard

import (
	"net/http"
	"net/url"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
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
	Findings findingList
}

func (d *dashboard) repo(w http.ResponseWriter, r *http.Request) error {
	repo, err := d.service.Repo(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	view := repoView{Repo: repo, Chart: drawChart(repo), Findings: newFindingList(r, findings.Open)}
	if view.Findings.FindingPage, err = d.service.RepoFindings(r.Context(), repo.Name, view.Findings.Query); err != nil {
		return err
	}
	if view.Pulls, err = d.service.LatestOfEachPull(r.Context(), repo.Name); err != nil {
		return err
	}
	view.Pulls = view.Pulls[:min(len(view.Pulls), maxPullsShown)]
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
