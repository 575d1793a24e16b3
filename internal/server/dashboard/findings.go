package dashboard

import (
	"cmp"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

const findingsPerPage = 50

// findingList is the findings on the page of a run or of a repository, with their filter.
type findingList struct {
	service.FindingPage
	Query service.FindingQuery
	// Path is that of the page.
	Path   string
	filter url.Values
}

// newFindingList reads the filter. usual is the standing to show if it names none, and empty for all.
func newFindingList(r *http.Request, usual findings.Standing) findingList {
	filter := r.URL.Query()
	page, _ := strconv.Atoi(filter.Get("page")) // Anything else is the first page.
	query := service.FindingQuery{
		Standing: cmp.Or(findings.Standing(filter.Get("status")), usual), Text: filter.Get("q"),
		Severity: state.Severity(filter.Get("severity")), Category: state.Category(filter.Get("category")),
		Offset: (min(max(1, page), math.MaxInt32) - 1) * findingsPerPage, Limit: findingsPerPage, Showing: filter.Get("finding"),
	}
	if query.Standing == "any" {
		query.Standing = ""
	}
	filter.Del("finding")
	return findingList{Query: query, Path: r.URL.Path, filter: filter}
}

func (l findingList) linkAt(path string, offset int) string {
	l.filter.Set("page", strconv.Itoa(1+offset/findingsPerPage))
	return link(path, l.filter)
}

// PageLink is the address of the page before or after this one, or empty if there is none.
func (l findingList) PageLink(step int) string {
	if offset := l.Offset + step*findingsPerPage; offset >= 0 && offset < l.Matches {
		return l.linkAt(l.Path, offset) + "#findings"
	}
	return ""
}

// TriageLink carries the filter and the page, to which a decision leads back.
func (l findingList) TriageLink(findingID string) string {
	return l.linkAt(l.Path+"/findings/"+findingID, l.Offset)
}

// listPath returns the path of the page that lists the finding which a request is about.
func listPath(r *http.Request) string {
	path, _, _ := strings.Cut(r.URL.Path, "/findings/")
	return path
}

func decisionIn(r *http.Request) service.Decision {
	return service.Decision{Status: state.FindingStatus(r.PostFormValue("status")), Note: r.PostFormValue("note")}
}

func backToFinding(w http.ResponseWriter, r *http.Request) error {
	return seeOther(w, r, link(listPath(r), r.URL.Query())+"#"+url.PathEscape(r.PathValue("finding")))
}

func (d *dashboard) triageInRun(w http.ResponseWriter, r *http.Request) error {
	if _, err := d.service.Triage(r.Context(), r.PathValue("id"), r.PathValue("finding"), decisionIn(r)); err != nil {
		return err
	}
	return backToFinding(w, r)
}

func (d *dashboard) triageInRepo(w http.ResponseWriter, r *http.Request) error {
	at, err := d.service.WhereSeen(r.Context(), r.PathValue("id"), r.PathValue("finding"))
	if err == nil {
		_, err = d.service.Decide(r.Context(), at, r.PathValue("finding"), decisionIn(r))
	}
	if err != nil {
		return err
	}
	return backToFinding(w, r)
}

func (d *dashboard) transcriptInRun(w http.ResponseWriter, r *http.Request) error {
	detail, err := d.service.Run(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return d.showTranscript(w, r, detail.Run)
}

func (d *dashboard) transcriptInRepo(w http.ResponseWriter, r *http.Request) error {
	at, err := d.service.WhereSeen(r.Context(), r.PathValue("id"), r.PathValue("finding"))
	if err != nil {
		return err
	}
	return d.showTranscript(w, r, at)
}

type transcriptView struct {
	*workflow.Transcript
	Path, FindingID string
}

func (d *dashboard) showTranscript(w http.ResponseWriter, r *http.Request, at queue.Run) (err error) {
	view := transcriptView{Path: listPath(r), FindingID: r.PathValue("finding")}
	if view.Transcript, err = d.service.Transcript(r.Context(), at, view.FindingID); err != nil {
		return err
	}
	return render(d, w, http.StatusOK, "transcript.html", "Transcript", view)
}

// hasTranscript is false for a finding that no model or agent reported.
func hasTranscript(finding state.Finding) bool {
	return slices.ContainsFunc(finding.Sightings, func(sighting state.Grounds) bool { return sighting.Answer != "" })
}
