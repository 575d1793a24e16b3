// Package lessons is what a repository has learned: the reasons for which people dismissed the findings of changes
// that then merged. They are read from the changes' records, and have no store of their own.
//
// A lesson informs a reviewer, and never ends or excuses a finding. Only a person makes a rule of it.
package lessons

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/anchor"
	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/state"
)

const (
	// maxKept is how many lessons a repository has, and maxInPrompt how many one question gets.
	maxKept     = 1000
	maxInPrompt = 8
)

// Extract takes the lessons from a record.
var Extract = history.Extract{Name: "lessons-1", Of: func(record *findings.Record) (fields []string) {
	for _, lesson := range record.AllLessons() {
		data, _ := json.Marshal(lesson) // It holds only strings.
		fields = append(fields, string(data))
	}
	return fields
}}

// Book is a repository's lessons.
type Book struct {
	// Lessons are newest first.
	Lessons []findings.Lesson
	// Removed holds the ids of those that people have taken away.
	Removed map[string]bool
}

// BookOf gathers the lessons of the changes that have merged, from summaries that [Extract] made.
func BookOf(summaries []history.Summary) Book {
	var all []findings.Lesson
	for _, summary := range summaries {
		for field := range summary.Fields.All {
			var lesson findings.Lesson
			if summary.Merged != "" && json.Unmarshal([]byte(field), &lesson) == nil && lesson.FoundAt <= summary.Merged {
				all = append(all, lesson)
			}
		}
	}
	slices.SortFunc(all, func(a, b findings.Lesson) int { return cmp.Or(cmp.Compare(b.At, a.At), cmp.Compare(a.ID, b.ID)) })
	book, seen := Book{Lessons: []findings.Lesson{}, Removed: map[string]bool{}}, map[string]bool{}
	for _, lesson := range all {
		switch {
		case seen[lesson.ID]: // A later change has decided on the same finding.
		case lesson.Removed:
			book.Removed[lesson.ID] = true
		case lesson.Reason != "" && len(book.Lessons) < maxKept:
			book.Lessons = append(book.Lessons, lesson)
		}
		seen[lesson.ID] = true
	}
	return book
}

// Remove takes away the lesson whose id starts with a prefix. Its finding stays dismissed.
func (b Book) Remove(ctx context.Context, store *state.Store, prefix string) (findings.Lesson, error) {
	named := slices.DeleteFunc(slices.Clone(b.Lessons), func(l findings.Lesson) bool { return !strings.HasPrefix(l.ID, prefix) })
	if len(named) != 1 || prefix == "" {
		return findings.Lesson{}, config.Invalid("%d lessons have an id that starts with %.80q; give one from the list of lessons", len(named), prefix)
	}
	removed := named[0]
	// It follows the dismissal, whatever the clock of that host said, and a new dismissal follows it.
	dismissedAt, _ := removed.At.Time()
	removed.Removed, removed.At = true, state.TimestampOf(dismissedAt.Add(time.Millisecond))
	return named[0], history.SaveRecord(ctx, store, &findings.Record{Name: removed.Change, Lessons: []findings.Lesson{removed}})
}

// Relevant returns the few lessons that share most words and path names with some code. Of those that say the same, it takes one.
func Relevant(all []findings.Lesson, code string) (chosen []findings.Lesson) {
	if len(all) == 0 {
		return nil
	}
	inCode, score := anchor.WordsOf(code), map[string]float64{}
	for _, lesson := range all {
		score[lesson.ID] = anchor.WordsOf(lesson.Title + " " + lesson.Reason + " " + lesson.Path).Likeness(inCode)
	}
	var said []anchor.Words
	for _, lesson := range slices.SortedStableFunc(slices.Values(all), func(a, b findings.Lesson) int { return cmp.Compare(score[b.ID], score[a.ID]) }) {
		if len(chosen) == maxInPrompt {
			break
		}
		const repetition = 0.9
		words := anchor.WordsOf(lesson.Title + " " + lesson.Reason)
		if !slices.ContainsFunc(said, func(other anchor.Words) bool { return words.Likeness(other) >= repetition }) {
			chosen, said = append(chosen, lesson), append(said, words)
		}
	}
	return chosen
}
