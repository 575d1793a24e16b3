package dashboard

import (
	"net/http"
	"strings"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
)

type runsView struct {
	service.Page
	Status queue.Status
}

func (d *dashboard) runs(w http.ResponseWriter, r *http.Request) (err error) {
	filter := queue.Filter{Before: r.FormValue("before")}
	if status := r.FormValue("status"); status != "" {
		if filter.Status, err = config.ParseEnum("status", status, filter.Status.Values()); err != nil {
			return err
		}
	}
	runs, err := d.service.Runs(r.Context(), filter)
	if err != nil {
		return err
	}
	return render(d, w, http.StatusOK, "runs.html", "Runs", runsView{Page: runs, Status: filter.Status})
}

func (d *dashboard) submit(w http.ResponseWriter, r *http.Request) error {
	field := func(name string) string { return strings.TrimSpace(r.PostFormValue(name)) }
	ask := service.Ask{Repo: field("repo"), Head: field("head"), Base: field("base")}
	run, _, err := d.service.Submit(r.Context(), service.Submission{Ask: ask, Source: queue.FromAPI})
	if err != nil {
		return err
	}
	return seeOther(w, r, "/runs/"+run.ID)
}

func (d *dashboard) locks(w http.ResponseWriter, r *http.Request) error {
	locks, err := d.service.Locks(r.Context())
	if err != nil {
		return err
	}
	return render(d, w, http.StatusOK, "locks.html", "Locks", locks)
}
