package dashboard

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
	"github.com/clawrun/clawrun/state"
)

const (
	findingsPerPage = 50
	maxGapsShown    = 50
)

type runView struct {
	service.Detail
	Timeline timeline
	Gaps     []state.Gap
	Findings []report.Item
	Counts   service.Counts
	// Page counts from 1. Previous and Next are 0 where there is none.
	Page, Previous, Next int
}

func (d *dashboard) run(w http.ResponseWriter, r *http.Request) error {
	detail, err := d.service.Run(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	shifts, err := d.service.Timeline(r.Context(), detail.Run)
	if err != nil {
		return err
	}
	view := runView{Detail: detail, Timeline: layOut(shifts)}
	if result := detail.Report; result != nil {
		pages := max(1, (len(result.Items)+findingsPerPage-1)/findingsPerPage)
		view.Page = min(pageNumber(r), pages)
		for i, item := range result.Items {
			view.Counts.Add(&item.Finding)
			if item.Finding.ID == r.FormValue("finding") {
				view.Page = 1 + i/findingsPerPage
			}
		}
		view.Previous, view.Next = view.Page-1, (view.Page+1)%(pages+1)
		view.Findings = result.Items[view.Previous*findingsPerPage : min(view.Page*findingsPerPage, len(result.Items))]
		if result.Coverage != nil {
			view.Gaps = result.Coverage.Gaps[:min(len(result.Coverage.Gaps), maxGapsShown)]
		}
	}
	return render(d, w, http.StatusOK, "run.html", "Run "+detail.ID, view)
}

func pageNumber(r *http.Request) int {
	number, _ := strconv.Atoi(r.FormValue("page")) // Anything else is the first page.
	return min(max(1, number), math.MaxInt32)
}

func (d *dashboard) cancel(w http.ResponseWriter, r *http.Request) error {
	run, err := d.service.Cancel(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return seeOther(w, r, "/runs/"+run.ID)
}

func (d *dashboard) again(w http.ResponseWriter, r *http.Request) error {
	run, err := d.service.RunAgain(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return seeOther(w, r, "/runs/"+run.ID)
}

func (d *dashboard) triage(w http.ResponseWriter, r *http.Request) error {
	id, decision := r.PathValue("id"), service.Decision{Status: state.FindingStatus(r.PostFormValue("status")), Note: r.PostFormValue("note")}
	item, err := d.service.Triage(r.Context(), id, r.PathValue("finding"), decision)
	if err != nil {
		return err
	}
	return seeOther(w, r, fmt.Sprintf("/runs/%s?page=%d#%s", id, pageNumber(r), url.PathEscape(item.Finding.ID)))
}

// Against is the base, in the form in which the pages show a head.
func (v runView) Against() queue.Run {
	base := queue.Run{Request: queue.Request{Head: v.Base}, Commit: v.BaseCommit}
	if v.Pull != nil {
		base.Pull = &queue.Pull{Branch: v.Pull.BaseBranch}
	}
	return base
}

// TitleOf names a feature of the report.
func (v runView) TitleOf(featureID string) string {
	if i := slices.IndexFunc(v.Report.Features, func(f report.FeatureCoverage) bool { return f.ID == featureID }); i >= 0 {
		return v.Report.Features[i].Title
	}
	return cmp.Or(featureID, "The scope")
}

// WhyNoFindings never lets code that was not read look clean.
func (v runView) WhyNoFindings() string {
	switch {
	case v.Report == nil && v.Progress.Done > 0:
		return "The run ended before it could write a report. What it found is on the repository's page."
	case v.Report == nil, v.Report.Unfinished() && (v.Report.Coverage == nil || v.Report.Coverage.Features.Reviewed == 0):
		return "Nothing was reviewed."
	case v.Report.Unfinished():
		return "There is no finding in the part that was reviewed."
	default:
		return "No finding holds for this commit."
	}
}

// Formats lists the formats that a report comes in.
func (runView) Formats() []report.Format { return report.Markdown.Values() }
