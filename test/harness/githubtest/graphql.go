package githubtest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

// WithoutContentsWrite takes from the token the permission that resolving a thread needs.
func (a *API) WithoutContentsWrite() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.mayNotResolve = true
}

// graphQL knows the viewer, a pull request's threads, and the two mutations that resolve and reopen one.
func (a *API) graphQL(w http.ResponseWriter, r *http.Request) {
	request, ok := decode[struct {
		Query     string
		Variables struct {
			Number        int
			After, Thread string
		}
	}](w, r)
	if !ok {
		return
	}
	answer := func(format string, args ...any) {
		reply(w, http.StatusOK, json.RawMessage(fmt.Sprintf(format, args...)))
	}
	thread := slices.IndexFunc(a.comments, func(c Comment) bool { return threadID(c) == request.Variables.Thread })
	switch query := request.Query; {
	case strings.Contains(query, "viewer"):
		answer(`{"data":{"viewer":{"login":%q}}}`, a.login())
	case strings.Contains(query, "reviewThreads("):
		answer(`{"data":{"repository":{"pullRequest":{"reviewThreads":%s}}}}`, a.threadsAfter(request.Variables.Number, request.Variables.After))
	case a.mayNotResolve || a.readOnly:
		answer(`{"data":{"resolveReviewThread":null},"errors":[{"type":"FORBIDDEN","message":"Resource not accessible by integration"}]}`)
	case thread < 0 || !strings.Contains(query, "resolveReviewThread(input: {threadId:"):
		answer(`{"errors":[{"type":"NOT_FOUND","message":"Could not resolve to a node"}]}`)
	default:
		a.writes++
		a.comments[thread].Resolved = !strings.Contains(query, "unresolveReviewThread")
		answer(`{"data":{}}`)
	}
}

func threadID(first Comment) string { return fmt.Sprint("PRRT_", first.ID) }

// threadsAfter gives one thread a page, so that every test needs several.
func (a *API) threadsAfter(pull int, cursor string) string {
	after, _ := strconv.ParseInt(cursor, 10, 64)
	left := slices.DeleteFunc(slices.Clone(a.comments), func(c Comment) bool { return c.Pull != pull || c.Path == "" || c.InReplyTo != 0 || c.ID <= after })
	if len(left) == 0 {
		return `{"pageInfo":{"hasNextPage":false,"endCursor":null},"nodes":[]}`
	}
	return fmt.Sprintf(`{"pageInfo":{"hasNextPage":%t,"endCursor":"%d"},"nodes":[{"id":%q,"comments":{"nodes":[{"fullDatabaseId":"%[2]d"}]}}]}`,
		len(left) > 1, left[0].ID, threadID(left[0]))
}
