package dashboard

import (
	"crypto/rand"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
)

// maxNamesShown bounds what is named for one cause of a gap.
const maxNamesShown = 20

type runView struct {
	service.Detail
	Timeline timeline
	Findings findingList
	Spent    map[string]time.Time
	// Nonce is that of the form that runs it again.
	Nonce string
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
	view := runView{Detail: detail, Timeline: layOut(shifts), Findings: newFindingList(r, ""), Nonce: rand.Text()}
	if view.Spent, err = d.service.SpentBudgets(r.Context(), detail.Run); err != nil {
		return err
	}
	if detail.Report != nil {
		view.Findings.FindingPage = view.Findings.Query.Select(detail.Report.Items)
	}
	return render(d, w, http.StatusOK, "run.html", "Run "+detail.ID, view)
}

func (d *dashboard) cancel(w http.ResponseWriter, r *http.Request) error {
	run, err := d.service.Cancel(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return seeOther(w, r, "/runs/"+run.ID)
}

func (d *dashboard) again(w http.ResponseWriter, r *http.Request) error {
	run, err := d.service.RunAgain(r.Context(), r.PathValue("id"), formKey(r, r.PathValue("id")))
	if err != nil {
		return err
	}
	return seeOther(w, r, "/runs/"+run.ID)
}

// Against is the base, in the form in which the pages show a head.
func (v runView) Against() queue.Run {
	base := queue.Run{Request: queue.Request{Head: v.Base}, Commit: v.BaseCommit}
	if v.Pull != nil {
		base.Pull = &queue.Pull{Branch: v.Pull.BaseBranch}
	}
	return base
}

// Gaps lists the causes for which something went unread, each with the first of its names.
func (v runView) Gaps() (gaps []gap) {
	if v.Report == nil {
		return nil
	}
	for _, group := range v.Report.Gaps() {
		shown := min(len(group.Names), maxNamesShown)
		gaps = append(gaps, gap{Reason: group.Reason, Names: group.Names[:shown], More: len(group.Names) - shown})
	}
	return gaps
}

type gap struct {
	Reason string
	Names  []string
	More   int
}

// OwnReason is the run's reason, unless that is among its gaps.
func (v runView) OwnReason() string {
	if slices.ContainsFunc(v.Gaps(), func(g gap) bool { return strings.Contains(v.Reason, g.Reason) }) {
		return ""
	}
	return v.Reason
}

// WhyNoFindings never lets code that was not read look clean.
func (v runView) WhyNoFindings() string {
	switch {
	case v.Report == nil && v.Progress.Done > 0:
		return "The run ended before it could write a report. What it found is on the repository's page."
	case v.Report != nil && len(v.Report.Items) > 0:
		return "No finding matches."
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
