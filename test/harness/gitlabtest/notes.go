package gitlabtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Note is a comment.
type Note struct {
	ID int64 `json:"id"`
	// Type is DiffNote, DiscussionNote or, for a note that stands alone, empty.
	Type       string    `json:"type,omitempty"`
	Body       string    `json:"body"`
	Author     User      `json:"author"`
	CreatedAt  time.Time `json:"created_at"`
	UpdatedAt  time.Time `json:"updated_at"`
	Resolved   bool      `json:"resolved"`
	Position   *Position `json:"position,omitempty"`
	Discussion string    `json:"-"`
}

// Position is where a note stands in the diff.
type Position struct {
	diffRefs
	Type    string `json:"position_type"`
	OldPath string `json:"old_path"`
	NewPath string `json:"new_path"`
	OldLine int    `json:"old_line,omitempty"`
	NewLine int    `json:"new_line,omitempty"`
}

type discussionJSON struct {
	ID    string `json:"id"`
	Notes []Note `json:"notes"`
}

var quickAction = regexp.MustCompile(`(?m)^/[a-z_]+`)

// Notes returns every note, oldest first.
func (a *API) Notes() []Note {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.notes)
}

// AddNote adds a person's note to a discussion, or with "" starts one.
func (a *API) AddNote(author, discussion, body string) Note {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.store(Note{Author: a.user(author), Discussion: discussion, Body: body})
}

// EditNote changes a person's note.
func (a *API) EditNote(id int64, body string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	note := &a.notes[slices.IndexFunc(a.notes, func(n Note) bool { return n.ID == id })]
	note.Body, note.UpdatedAt = body, time.Now()
}

func (a *API) resolveDiscussion(w http.ResponseWriter, r *http.Request) {
	var given struct{ Resolved *bool }
	switch first := a.firstOf(r.PathValue("discussion")); {
	case json.NewDecoder(r.Body).Decode(&given) != nil || given.Resolved == nil:
		fail(w, http.StatusBadRequest, "resolved is missing")
	case first == nil:
		fail(w, http.StatusNotFound, "404 Discussion Not Found")
	default:
		first.Resolved = *given.Resolved
		reply(w, http.StatusOK, discussionJSON{ID: first.Discussion, Notes: []Note{*first}})
	}
}

func (a *API) store(note Note) Note {
	a.lastID++
	note.ID, note.CreatedAt, note.Body = a.lastID, time.Now(), strings.TrimSpace(note.Body)
	note.UpdatedAt = note.CreatedAt
	if first := a.firstOf(note.Discussion); first != nil {
		first.Type = cmp.Or(first.Type, "DiscussionNote")
		note.Type, note.Position = first.Type, first.Position
	} else if note.Discussion = fmt.Sprintf("%040x", note.ID); note.Position != nil {
		note.Type = "DiffNote"
	}
	a.notes, a.updatedAt = append(a.notes, note), note.CreatedAt
	return note
}

func (a *API) firstOf(discussion string) *Note {
	if i := slices.IndexFunc(a.notes, func(n Note) bool { return n.Discussion == discussion }); i >= 0 {
		return &a.notes[i]
	}
	return nil
}

func (a *API) listDiscussions(w http.ResponseWriter, r *http.Request) {
	var all []discussionJSON
	for _, note := range a.notes {
		i := slices.IndexFunc(all, func(d discussionJSON) bool { return d.ID == note.Discussion })
		if i < 0 {
			i, all = len(all), append(all, discussionJSON{ID: note.Discussion})
		}
		all[i].Notes = append(all[i].Notes, note)
	}
	reply(w, http.StatusOK, page(w, r.URL.Query(), all))
}

func (a *API) readNote(w http.ResponseWriter, r *http.Request) (note Note, ok bool) {
	if json.NewDecoder(r.Body).Decode(&note) != nil || strings.TrimSpace(note.Body) == "" {
		fail(w, http.StatusBadRequest, "body is missing")
		return note, false
	}
	if action := quickAction.FindString(note.Body); action != "" {
		a.t.Errorf("a note of ours would run the quick action %s", action)
	}
	return note, true
}

func (a *API) createNote(w http.ResponseWriter, r *http.Request) {
	note, ok := a.readNote(w, r)
	note.Author, note.Discussion = a.user(Login), r.PathValue("discussion")
	switch {
	case !ok:
	case note.Discussion != "" && a.firstOf(note.Discussion) == nil:
		fail(w, http.StatusNotFound, "404 Discussion Not Found")
	case note.Position != nil && !a.inDiff(*note.Position):
		fail(w, http.StatusBadRequest, `400 Bad request - Note {:line_code=>["can't be blank", "must be a valid line code"]}`)
	case strings.HasSuffix(r.URL.Path, "/discussions"):
		note = a.store(note)
		reply(w, http.StatusCreated, discussionJSON{ID: note.Discussion, Notes: []Note{note}})
	default:
		reply(w, http.StatusCreated, a.store(note))
	}
}

func (a *API) changeNote(w http.ResponseWriter, r *http.Request) {
	i := slices.IndexFunc(a.notes, func(n Note) bool { return strconv.FormatInt(n.ID, 10) == r.PathValue("id") })
	switch {
	case i < 0:
		fail(w, http.StatusNotFound, "404 Not found")
	case a.notes[i].Author.Username != Login:
		fail(w, http.StatusForbidden, "403 Forbidden")
	case r.Method == http.MethodDelete:
		a.notes = slices.Delete(a.notes, i, i+1)
		w.WriteHeader(http.StatusNoContent)
	default:
		if note, ok := a.readNote(w, r); ok {
			a.notes[i].Body = strings.TrimSpace(note.Body)
			reply(w, http.StatusOK, a.notes[i])
		}
	}
}
