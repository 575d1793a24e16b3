package api

import (
	"cmp"
	"net/http"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/server/service"
)

func (a api) listRepos(w http.ResponseWriter, r *http.Request) error {
	repos, err := a.ListRepos(r.Context())
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, struct {
		Repos []service.Repo `json:"repos"`
	}{repos})
}

func (a api) showRepo(w http.ResponseWriter, r *http.Request) error {
	repo, err := a.Repo(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, repo)
}

func (a api) stats(w http.ResponseWriter, r *http.Request) error {
	format, err := config.ParseEnum("format", cmp.Or(r.FormValue("format"), "json"), []string{"json", "csv"})
	if err != nil {
		return err
	}
	report, err := a.Stats(r.Context(), r.URL.Query())
	if err != nil {
		return err
	}
	if format == "json" {
		return reply(w, http.StatusOK, report)
	}
	w.Header().Set("Content-Type", "text/csv; charset=utf-8")
	_ = report.WriteCSV(w) // The client may have gone.
	return nil
}
