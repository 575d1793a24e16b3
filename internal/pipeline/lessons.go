package pipeline

import (
	"context"
	"slices"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/lessons"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/session"
)

// readLessons goes on without what it cannot learn, since lessons are only hints.
func readLessons(ctx context.Context, s *session.Session) lessons.Book {
	summaries, err := lessons.Extract.All(ctx, s.Store, s.Cache())
	if err != nil {
		s.Warn("the review goes without its lessons: " + err.Error())
	}
	_ = history.NoteMerges(ctx, s, "", summaries, history.LightEffort) // A server's checkout has no branches, and a forge tells it of merges.
	return lessons.BookOf(summaries)
}

func (c *Change) lessonsFor(code material) (chosen []prompt.Lesson) {
	usable := slices.DeleteFunc(slices.Clone(c.lessons().Lessons), func(lesson findings.Lesson) bool {
		return c.pipeline.Map.View.Withholds(lesson.Path)
	})
	for _, lesson := range lessons.Relevant(usable, code.code) {
		chosen = append(chosen, prompt.Lesson{Change: lesson.Change, Path: lesson.Path, Title: lesson.Title, Reason: lesson.Reason})
	}
	return chosen
}
