package dashboard

import (
	"net/http"

	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
)

type runsView struct {
	service.Page
	Status queue.Status
}

func (d *dashboard) runs(w http.ResponseWriter, r *http.Request) error {
	filter := queue.Filter{Before: r.FormValue("before"), Status: queue.Status(r.FormValue("status"))}
	runs, err := d.service.Runs(r.Context(), filter)
	if err != nil {
		return err
	}
	return render(d, w, http.StatusOK, "runs.html", "Runs", runsView{Page: runs, Status: filter.Status})
}

func (d *dashboard) submit(w http.ResponseWriter, r *http.Request) error {
	ask := service.Ask{Repo: r.PostFormValue("repo"), Head: r.PostFormValue("head"), Base: r.PostFormValue("base")}
	run, _, err := d.service.Submit(r.Context(), service.Submission{Ask: ask, Origin: queue.FromAPI})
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
