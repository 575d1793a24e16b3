package dashboard

import (
	"net/http"
	"net/url"

	"github.com/clawrun/clawrun/internal/lessons"
	"github.com/clawrun/clawrun/internal/server/service"
	"github.com/clawrun/clawrun/internal/stats"
)

type outcomesView struct {
	*stats.Report
	Repos []service.Repo
	Query url.Values
}

// Link is the address of the page with another start, or as CSV.
func (v outcomesView) Link(since, until, format string) string {
	return link("/stats", url.Values{"repo": {v.Query.Get("repo")}, "since": {since}, "until": {until}, "format": {format}})
}

// segment is one kind of finding in a period's column. Positions are percentages, from the top.
type segment struct {
	Count             int
	Y, Middle, Height float64
}

// Column stacks a period's findings from the bottom. Its last segment is the space above them, and counts them all.
func (v outcomesView) Column(period stats.Group) (segments []segment) {
	const fullHeight = 90.0
	top := 100.0
	for _, count := range period.Findings() {
		height := fullHeight * float64(count) / float64(max(1, v.MostFindings()))
		top -= height
		segments = append(segments, segment{count, top, top + height/2, height})
	}
	return append(segments, segment{Count: period.AllFindings(), Middle: top - (100-fullHeight)/2})
}

func (d *dashboard) outcomes(w http.ResponseWriter, r *http.Request) (err error) {
	view := outcomesView{Query: r.URL.Query()}
	if view.Report, err = d.service.Stats(r.Context(), view.Query); err != nil {
		return err
	}
	if view.Query.Get("format") == "csv" {
		offerFile(w, "outcomes.csv", "text/csv")
		_ = view.WriteCSV(w) // The client may have gone.
		return nil
	}
	if view.Repos, err = d.service.ListRepos(r.Context()); err != nil {
		return err
	}
	return render(d, w, http.StatusOK, "outcomes.html", "Outcomes", view)
}

func offerFile(w http.ResponseWriter, name, mediaType string) {
	w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	w.Header().Set("Content-Disposition", "attachment; filename="+name)
}

type lessonsView struct {
	service.Repo
	lessons.Book
	lessons.Suggestion
	// Problem says why there is no suggestion.
	Problem string
}

func (d *dashboard) lessons(w http.ResponseWriter, r *http.Request) (err error) {
	var view lessonsView
	if view.Repo, err = d.service.Repo(r.Context(), r.PathValue("id")); err != nil {
		return err
	}
	if view.Book, err = d.service.Lessons(r.Context(), view.Name); err != nil {
		return err
	}
	view.Suggestion, err = d.service.SuggestRules(r.Context(), view.Name, view.Book)
	switch isDownload := r.FormValue("format") == "patch"; {
	case isDownload && err != nil:
		return err
	case isDownload:
		offerFile(w, "rules.patch", "text/plain")
		_, _ = w.Write([]byte(view.Patch)) // The client may have gone.
		return nil
	case err != nil:
		view.Problem = d.service.Explain(err).Message
	}
	return render(d, w, http.StatusOK, "lessons.html", "Lessons", view)
}

func (d *dashboard) forgetLesson(w http.ResponseWriter, r *http.Request) error {
	repo, err := d.service.Repo(r.Context(), r.PathValue("id"))
	if err == nil {
		err = d.service.ForgetLesson(r.Context(), repo.Name, r.PostFormValue("remove"))
	}
	if err != nil {
		return err
	}
	return seeOther(w, r, "/repos/"+repo.ID+"/lessons")
}
