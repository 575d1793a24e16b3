package api

import (
	"net/http"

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
