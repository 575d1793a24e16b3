package githubtest

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"unicode/utf8"
)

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

func (a *API) branch(name string) string { return a.git("rev-parse", "--verify", "refs/heads/"+name) }

// lineage returns a commit followed by its parents, or nothing if there is no such commit.
func (a *API) lineage(commit string) []string {
	return strings.Fields(a.git("rev-list", "--parents", "-n1", "--end-of-options", commit, "--"))
}

func (a *API) inPull(pull Pull, commit string) bool {
	return slices.Contains(strings.Fields(a.git("rev-list", a.branch(pull.Base)+".."+a.branch(pull.Head))), commit)
}

// hunk is a run of new lines that GitHub's diff shows, three lines of context included.
type hunk struct{ start, count int }

func (h hunk) has(line int) bool { return h.start <= line && line < h.start+h.count }

func (a *API) hunks(pull Pull, commit, path string) []hunk {
	var hunks []hunk
	var file string
	for line := range strings.SplitSeq(a.git("diff", "--unified=3", "--find-renames", a.branch(pull.Base)+"..."+commit), "\n") {
		if name, found := strings.CutPrefix(line, "+++ "); found {
			file = strings.TrimSuffix(strings.TrimPrefix(name, "b/"), "\t")
		}
		if file == path && strings.HasPrefix(line, "@@ ") {
			h := hunk{count: 1}
			_, _ = fmt.Sscanf(strings.Fields(line)[2], "+%d,%d", &h.start, &h.count) // A count of 1 is left out.
			hunks = append(hunks, h)
		}
	}
	return hunks
}

func (a *API) getCommit(w http.ResponseWriter, r *http.Request) {
	type commitJSON struct {
		SHA     string       `json:"sha"`
		Parents []commitJSON `json:"parents,omitempty"`
	}
	lineage := a.lineage(r.PathValue("commit"))
	if len(lineage) == 0 {
		notFound(w)
		return
	}
	commit := commitJSON{SHA: lineage[0]}
	for _, parent := range lineage[1:] {
		commit.Parents = append(commit.Parents, commitJSON{SHA: parent})
	}
	reply(w, http.StatusOK, commit)
}

// listStatuses gives the latest status of each context.
func (a *API) listStatuses(w http.ResponseWriter, r *http.Request) {
	var latest []Status
	for _, status := range slices.Backward(a.statuses) {
		if status.Commit == r.PathValue("commit") && !slices.ContainsFunc(latest, func(s Status) bool { return s.Context == status.Context }) {
			latest = append(latest, status)
		}
	}
	reply(w, http.StatusOK, struct {
		Statuses []Status `json:"statuses"`
	}{page(w, r, latest)})
}

// listAllStatuses gives the newest first.
func (a *API) listAllStatuses(w http.ResponseWriter, r *http.Request) {
	all := slices.DeleteFunc(slices.Clone(a.statuses), func(s Status) bool { return s.Commit != r.PathValue("commit") })
	slices.Reverse(all)
	reply(w, http.StatusOK, page(w, r, all))
}

func (a *API) createStatus(w http.ResponseWriter, r *http.Request) {
	status, ok := decode[Status](w, r)
	status.Commit, status.CreatedAt = r.PathValue("commit"), a.now()
	if ok && a.allowed(w, a.statusProblem(status)) {
		a.statuses = append(a.statuses, status)
		reply(w, http.StatusCreated, status)
	}
}

func (a *API) statusProblem(status Status) string {
	switch {
	case len(a.lineage(status.Commit)) == 0:
		return "No commit found for SHA: " + status.Commit
	case !slices.Contains([]string{"error", "failure", "pending", "success"}, status.State):
		return "state is not included in the list"
	case utf8.RuneCountInString(status.Description) > 140:
		return "description is too long (maximum is 140 characters)"
	default:
		return ""
	}
}
