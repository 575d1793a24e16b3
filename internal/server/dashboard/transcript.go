package dashboard

import (
	"net/http"
	"net/url"
	"slices"

	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

type transcriptView struct {
	*workflow.Transcript
	RunID, FindingID string
}

func (d *dashboard) transcript(w http.ResponseWriter, r *http.Request) error {
	view := transcriptView{RunID: r.PathValue("id"), FindingID: r.PathValue("finding")}
	var err error
	if view.Transcript, err = d.service.Transcript(r.Context(), view.RunID, view.FindingID); err != nil {
		return err
	}
	return render(d, w, http.StatusOK, "transcript.html", "Transcript", view)
}

// transcriptLink is empty for a finding that no model or agent reported.
func transcriptLink(runID string, finding state.Finding) string {
	if !slices.ContainsFunc(finding.Sightings, func(sighting state.Grounds) bool { return sighting.Answer != "" }) {
		return ""
	}
	return "/runs/" + runID + "/findings/" + url.PathEscape(finding.ID) + "/transcript"
}
