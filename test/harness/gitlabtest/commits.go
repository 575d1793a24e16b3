package gitlabtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
)

// Status is a commit status.
type Status struct {
	ID          int64  `json:"id"`
	SHA         string `json:"sha"`
	Name        string `json:"name"`
	Status      string `json:"status"`
	Description string `json:"description"`
	TargetURL   string `json:"target_url"`
	PipelineID  int64  `json:"pipeline_id"`
}

// Pipeline is the pipeline that gates the merge request.
type Pipeline struct {
	ID     int64  `json:"id"`
	SHA    string `json:"sha"`
	Ref    string `json:"ref"`
	Source string `json:"source"`
	// Protected is set for a branch that the token's account may not merge into.
	Protected bool `json:"-"`
}

// SetHeadPipeline gives the merge request a new pipeline.
func (a *API) SetHeadPipeline(pipeline Pipeline) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pipeline = &pipeline
}

type diffRefs struct {
	Base  string `json:"base_sha"`
	Start string `json:"start_sha"`
	Head  string `json:"head_sha"`
}

// git returns a command's output, or "" if it fails.
func (a *API) git(args ...string) string {
	command := exec.Command("git", append([]string{"-C", a.gitDir, "-c", "core.quotePath=false"}, args...)...)
	command.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	output, err := command.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(output))
}

func (a *API) diffRefs() diffRefs {
	head, start := a.git("rev-parse", "refs/heads/"+a.request.Source), a.git("rev-parse", "refs/heads/"+a.request.Target)
	return diffRefs{Base: a.git("merge-base", start, head), Start: start, Head: head}
}

// inDiff wants only new_line for an added line, and both numbers for an unchanged one.
func (a *API) inDiff(p Position) bool {
	if p.diffRefs != a.diffRefs() || p.Type != "text" {
		return false
	}
	var oldPath, newPath string
	var oldLine, newLine int
	for line := range strings.SplitSeq(a.git("diff", "--unified=3", "--find-renames", "--no-prefix", p.Base, p.Head), "\n") {
		here := Position{diffRefs: p.diffRefs, Type: p.Type, OldPath: strings.Replace(oldPath, os.DevNull, newPath, 1), NewPath: newPath}
		switch {
		case strings.HasPrefix(line, "--- "):
			oldPath = strings.TrimSpace(line[4:])
		case strings.HasPrefix(line, "+++ "):
			newPath = strings.TrimSpace(line[4:])
		case strings.HasPrefix(line, "@@ "):
			_, _ = fmt.Sscanf(strings.Fields(line)[1], "-%d", &oldLine)
			_, _ = fmt.Sscanf(strings.Fields(line)[2], "+%d", &newLine)
		case strings.HasPrefix(line, "+"):
			here.NewLine, newLine = newLine, newLine+1
		case strings.HasPrefix(line, "-"):
			here.OldLine, oldLine = oldLine, oldLine+1
		case strings.HasPrefix(line, " "):
			here.OldLine, here.NewLine, oldLine, newLine = oldLine, newLine, oldLine+1, newLine+1
		}
		if here == p && here.OldLine+here.NewLine > 0 {
			return true
		}
	}
	return false
}

func (a *API) lineage(commit string) []string {
	return strings.Fields(a.git("rev-list", "--parents", "-n1", "--end-of-options", commit, "--"))
}

func (a *API) getCommit(w http.ResponseWriter, r *http.Request) {
	lineage := a.lineage(r.PathValue("id"))
	if len(lineage) == 0 {
		fail(w, http.StatusNotFound, "404 Commit Not Found")
		return
	}
	reply(w, http.StatusOK, struct {
		ID      string   `json:"id"`
		Parents []string `json:"parent_ids"`
	}{lineage[0], lineage[1:]})
}

// Statuses returns every status that was set, oldest first.
func (a *API) Statuses() []Status {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.statuses)
}

// latest returns the latest status of each name in each pipeline of a commit, oldest first.
func (a *API) latest(commit string) (latest []Status) {
	for _, status := range a.statuses {
		if status.SHA == commit {
			latest = append(slices.DeleteFunc(latest, func(s Status) bool { return s.Name == status.Name && s.PipelineID == status.PipelineID }), status)
		}
	}
	return latest
}

func (a *API) listStatuses(w http.ResponseWriter, r *http.Request) {
	pipeline := r.URL.Query().Get("pipeline_id")
	reply(w, http.StatusOK, page(w, r.URL.Query(), slices.DeleteFunc(a.latest(r.PathValue("id")), func(s Status) bool {
		return pipeline != "" && pipeline != strconv.FormatInt(s.PipelineID, 10)
	})))
}

func (a *API) createStatus(w http.ResponseWriter, r *http.Request) {
	var given struct {
		Status
		State, Ref string
	}
	err := json.NewDecoder(r.Body).Decode(&given)
	status := given.Status
	a.lastID++
	status.ID, status.SHA, status.Status, status.Name = a.lastID, r.PathValue("id"), given.State, cmp.Or(status.Name, "default")
	isPending := func(s Status) bool {
		return s.Name == status.Name && s.PipelineID == status.PipelineID && s.Status == "pending"
	}
	switch {
	case err != nil || !slices.Contains([]string{"pending", "running", "success", "failed", "canceled", "skipped"}, given.State):
		fail(w, http.StatusBadRequest, "state does not have a valid value")
	case len(status.Description) > 255 || len(status.TargetURL) > 255:
		fail(w, http.StatusBadRequest, "is too long (maximum is 255 characters)")
	case len(a.lineage(status.SHA)) == 0:
		fail(w, http.StatusNotFound, "404 Commit Not Found")
	case given.Ref == "" && status.PipelineID == 0 && a.git("for-each-ref", "--contains", status.SHA, "refs/heads") == "":
		fail(w, http.StatusNotFound, "404 References for commit Not Found")
	case a.pipeline != nil && a.pipeline.ID == status.PipelineID && a.pipeline.SHA != status.SHA:
		fail(w, http.StatusNotFound, "404 Pipeline for pipeline_id, sha and ref Not Found")
	case a.pipeline != nil && a.pipeline.Protected:
		fail(w, http.StatusForbidden, "403 Forbidden")
	case status.PipelineID != 0 && slices.Contains(a.jobs, status.Name):
		fail(w, http.StatusBadRequest, "name has already been taken")
	case given.State == "pending" && slices.ContainsFunc(a.latest(status.SHA), isPending):
		fail(w, http.StatusBadRequest, "Cannot transition status via :enqueue from :pending")
	default:
		a.statuses = append(a.statuses, status)
		reply(w, http.StatusCreated, status)
	}
}
